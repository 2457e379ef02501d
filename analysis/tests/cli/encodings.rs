//! Text files as editors and shells save them.

use crate::program::source_folder;
use crate::run::Desk;
use crate::synthetic::textbook;

/// Plain UTF-8 first. Windows PowerShell's `>` writes the last.
fn saved_forms(text: &str) -> [Vec<u8>; 4] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |order: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(order).collect();
    [text.into(), windows.clone().into(), utf16(u16::to_be_bytes), utf16(u16::to_le_bytes)]
}

fn latin1(text: &str) -> Vec<u8> {
    text.chars().map(|letter| u8::try_from(letter).unwrap()).collect()
}

#[test]
fn budgets_and_baselines_mean_the_same_however_they_are_saved() {
    let desk = Desk::with(&[textbook()]);
    let budgets = "# für den Löser\n[[function]]\nname = \"solve\"\nmax_share_percent = 1\n";
    let check = |budgets: &[u8], baseline: &[u8]| {
        desk.write("budgets.toml", budgets);
        desk.write("baseline.json", baseline);
        desk.command("check m --budgets budgets.toml --baseline baseline.json --format json").output().unwrap()
    };
    let baseline = desk.text("baseline m");
    let expected = check(budgets.as_bytes(), baseline.as_bytes());
    assert_eq!(expected.status.code(), Some(1), "{expected:?}");
    for (budgets, baseline) in saved_forms(budgets).iter().zip(saved_forms(&baseline)) {
        assert_eq!(check(budgets, &baseline), expected);
    }
    assert_eq!(check(&latin1(budgets), baseline.as_bytes()), expected);
}

#[test]
fn a_source_file_is_shown_however_it_is_saved() {
    let desk = Desk::with(&[textbook()]);
    let source = std::fs::read_to_string(source_folder().join("solver.c")).unwrap().replace(';', "; /* é */");
    let shown = |bytes: &[u8]| {
        desk.write("solver.c", bytes);
        desk.text("source --search-path .")
    };
    let expected = shown(source.as_bytes());
    assert!(expected.contains("/* é */"), "{expected}");
    for bytes in saved_forms(&source) {
        assert_eq!(shown(&bytes), expected);
    }
    assert_eq!(shown(&latin1(&source)), expected.replace('é', "\u{fffd}"));
}
