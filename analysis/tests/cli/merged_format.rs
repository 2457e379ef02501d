//! The merged format as `docs/format.md` promises it, taken apart here without the product's reader.

use std::fs;

use omprun_cct::{Folder, Options, Selection};
use serde_json::{Value, json};

use crate::findings::held_up;
use crate::program::source_folder;
use crate::run::{Desk, assert_near};

type Sections = Vec<(String, Vec<u8>)>;

const PREAMBLE: usize = 12;
const HEADER: usize = 32;

/// Version 1, as the first release wrote it from `merged::job`, in `m`. Never write it again.
fn released() -> (Desk, Vec<u8>) {
    let (desk, fixture) = (Desk::with(&[]), source_folder().join("merged-version-1"));
    for name in ["run.merged", "records-0"] {
        desk.write(&format!("m/{name}"), &fs::read(fixture.join(name)).unwrap());
    }
    (desk, fs::read(fixture.join("run.merged")).unwrap())
}

fn split(file: &[u8]) -> Sections {
    let (mut rest, mut sections) = (&file[PREAMBLE..], Vec::new());
    while rest.len() > HEADER {
        let length = u64::from_le_bytes(rest[16..24].try_into().unwrap()) as usize;
        let name = String::from_utf8_lossy(&rest[..16]).trim_end_matches('\0').to_owned();
        sections.push((name, zstd::decode_all(&rest[HEADER..HEADER + length]).unwrap()));
        rest = &rest[HEADER + length..];
    }
    sections
}

fn join(sections: &Sections) -> Vec<u8> {
    let mut file = b"OMPRUNMG\x01\0\0\0".to_vec();
    let packed = sections.iter().map(|(name, content)| (name.as_str(), zstd::bulk::compress(content, 1).unwrap()));
    for (name, bytes) in packed.chain([("end", Vec::new())]) {
        let (length, check) = ((bytes.len() as u64).to_le_bytes(), crc32fast::hash(&bytes).to_le_bytes());
        let header = [format!("{name:\0<16}").as_bytes(), &length, &check].concat();
        file.extend([&header[..], &crc32fast::hash(&header).to_le_bytes(), &bytes].concat());
    }
    file
}

fn edit(sections: &mut Sections, name: &str, change: impl Fn(&mut Value)) {
    let (_, content) = sections.iter_mut().find(|it| it.0 == name).unwrap();
    let mut value = serde_json::from_slice(content).unwrap();
    change(&mut value);
    *content = value.to_string().into_bytes();
}

#[test]
fn version_1_stays_readable() {
    let (desk, _) = released();
    insta::assert_snapshot!(desk.text("export m --format folded --runtime-frames"));
    let views = || {
        ["report", "tree", "regions", "threads", "gpu", "flat --runtime-frames"]
            .map(|view| desk.json(&format!("{view} m")))
    };
    let from_records = views();
    fs::remove_file(desk.path("m/records-0")).unwrap();
    assert_eq!(views(), from_records);
}

/// The fixture is `findings::held_up(3, 500)` with totals of layout 2, and without its records. Never write it again.
#[test]
fn totals_of_layout_2_give_the_same_findings_as_the_measurement() {
    let (stored, fresh) = (Desk::with(&[]), Desk::with(&[held_up(3, 500)]));
    stored.write("m/run.merged", &fs::read(source_folder().join("merged-totals-2/run.merged")).unwrap());
    let findings = &stored.json("report m")["findings"];
    assert_near(&findings[0]["gain_s"], 1.0 / 3.0);
    assert_eq!(*findings, fresh.json("report m")["findings"]);
}

/// Each fixture is version 1's, merged again with totals of its layout and without its records. Never write one again.
#[test]
fn totals_of_layouts_4_and_5_give_the_same_views_as_the_records() {
    let (desk, _) = released();
    let views = || ["report", "tree", "regions", "threads"].map(|view| desk.json(&format!("{view} m")));
    let from_records = views();
    fs::remove_file(desk.path("m/records-0")).unwrap();
    for fixture in ["merged-totals-4/run.merged", "merged-totals-5/run.merged"] {
        desk.write("m/run.merged", &fs::read(source_folder().join(fixture)).unwrap());
        assert_eq!(views(), from_records, "{fixture}");
    }
}

#[test]
fn a_later_releases_sections_fields_and_totals_are_passed_over() {
    let (desk, file) = released();
    let (before, mut sections) = (desk.json("tree m"), split(&file));
    sections.iter_mut().filter(|it| it.0.ends_with("totals")).for_each(|it| it.1 = b"another layout".to_vec());
    sections.insert(0, ("later".into(), b"anything".to_vec()));
    edit(&mut sections, "catalog", |it| {
        (it["totals_layout"], it["later"], it["files"][0]["later"]) = (json!("9.0.0/1"), json!([1]), json!(true));
    });
    edit(&mut sections, "names", |modules| {
        for module in modules.as_array_mut().unwrap() {
            module["later"] = json!({});
            module["code"].as_object_mut().unwrap().values_mut().for_each(|chain| chain[0]["column"] = json!(3));
        }
    });
    desk.write("m/run.merged", &join(&sections));
    assert_eq!(desk.json("tree m"), before);
}

#[test]
fn each_kind_of_bad_file_is_named_with_its_cure() {
    let (desk, file) = released();
    let error = |bytes: &[u8]| {
        desk.write("m/run.merged", bytes);
        desk.error("report m")
    };
    assert!(error(b"my notes on the merge").contains("m/run.merged is not a merged result"));
    assert!(error(&[&file[..8], &[2], &file[9..]].concat()).contains("merged format version 2"));
    for length in [0, 5, 10, 40, file.len() / 2, file.len() - 1] {
        assert!(error(&file[..length]).contains("m/run.merged is cut short. Copy it again"), "{length}");
    }
    let sections = split(&file);
    assert!(error(&join(&sections[1..].to_vec())).contains("m/run.merged is damaged"));
    let mut empty = sections.clone();
    edit(&mut empty, "catalog", |it| it["files"][0]["records"] = Value::Null);
    assert!(error(&join(&empty)).contains("m/run.merged is damaged"));

    desk.write("m/run.merged", &file);
    let records = fs::read(desk.path("m/records-0")).unwrap();
    desk.write("m/records-0", &records[..records.len() - 1]);
    assert!(desk.error("tree m --thread 0").contains("m/records-0 is cut short"));
    desk.write("m/records-0", &records.iter().map(|byte| byte ^ 1).collect::<Vec<_>>());
    assert!(desk.error("merge m -o out").contains("m/records-0 is damaged"));
    assert_eq!(fs::read_dir(desk.path("")).unwrap().count(), 1);
}

#[test]
fn no_changed_byte_changes_a_figure() {
    let (desk, file) = released();
    let folder = Folder::open(&desk.path("m")).unwrap();
    let rank = Options { selection: Selection { ranks: vec![0..=0], threads: Vec::new() }, ..Options::default() };
    let load = |options| omprun_cct::load(&folder, options, |_| ()).map(|it| omprun_diagnose::Summary::of(&it)).ok();
    let views = [&Options::default(), &rank].map(|options| (options.clone(), load(options).unwrap()));
    let mut refused = 0;
    for position in (0..60).chain((60..file.len()).step_by(37)) {
        let mut changed = file.clone();
        changed[position] ^= 0x10;
        desk.write("m/run.merged", &changed);
        for (options, right) in &views {
            match omprun_cct::load(&folder, options, |_| ()) {
                Ok(measurement) => assert_eq!(omprun_diagnose::Summary::of(&measurement), *right, "{position}"),
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 120, "{refused}");
}
