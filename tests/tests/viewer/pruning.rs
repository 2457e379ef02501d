//! The page's data under a budget that is far too small.

use std::fs;

use omprun_cct::{Folder, Measurement, Options};
use omprun_viewer_data::model::{Budget, Data, Input};
use omprun_viewer_data::page::Page;
use serde_json::{Value, json};

use crate::browser::{Browser, in_each_browser};
use crate::{on_two_ranks, scene, stdout, with_timeline};

const TIGHT: Budget = Budget {
    contexts: 5,
    rank_costs: 1,
    thread_costs: 120,
    timeline: 40,
    events: 4,
    constructs: 3,
    bars: 1,
    source_bytes: 1,
};

fn load(run: &omprun_tests::Measurement) -> Measurement {
    let options = Options { thread_details: true, ..Options::default() };
    omprun_cct::load(&Folder::open(&run.folder()).unwrap(), &options, |_| ()).unwrap()
}

fn numbers(list: &Value) -> Vec<u64> {
    list.as_array().unwrap().iter().map(|number| number.as_u64().unwrap()).collect()
}

/// The sums of these columns in a flat list with rows of `width` numbers.
fn sums(list: &Value, width: usize, columns: std::ops::Range<usize>) -> Vec<u64> {
    columns.map(|column| numbers(list).iter().skip(column).step_by(width).sum()).collect()
}

#[test]
fn pruning_keeps_every_total_and_says_what_it_did() {
    let run = on_two_ranks(with_timeline(scene().job().arg("tiny"))).profile();
    let measurement = load(&run);
    let read = |_: &str| Ok([(1, "x".repeat(100))].into());
    let summary = &omprun_diagnose::Summary::of(&measurement);
    let input = Input {
        measurement: &measurement,
        summary,
        warnings: &[],
        read_source: Some(&read),
        selection: None,
        detailed: 0..u64::MAX,
    };
    let whole = json!(Data::of(&input, Budget::shrinking().next().unwrap()));
    let pruned = json!(Data::of(&input, TIGHT));

    assert_eq!(whole["pruned"], json!([]));
    let said = pruned["pruned"].to_string();
    for topic in
        ["contexts", "rank filter", "thread filter", "stretches", "samples", "rows", "bars", "source file", "--from"]
    {
        assert!(said.contains(topic), "nothing about {topic} in {said}");
    }
    for costs in ["/costs", "/rank_costs/1/1", "/threads/0/costs", "/threads/3/costs"] {
        let totals = |data: &Value| -> Vec<_> {
            data.pointer(costs).unwrap().as_array().unwrap().iter().map(|list| sums(list, 2, 1..2)).collect()
        };
        assert_eq!(totals(&pruned), totals(&whole), "{costs}");
    }
    const ROOTS: usize = 4;
    assert!(numbers(&pruned["costs"][0]).len() <= 2 * (TIGHT.contexts + ROOTS));
    for thread in 0..4 {
        let [few, all] = [&pruned, &whole].map(|data| &data["threads"][thread]["timeline"]);
        assert!(numbers(&few["spans"]).len() <= 10 * (TIGHT.timeline / 4 + 1));
        assert_eq!(sums(&few["spans"], 10, 3..9), sums(&all["spans"], 10, 3..9));
        assert_eq!(sums(&few["samples"], 4, 2..3), sums(&all["samples"], 4, 2..3));
    }
    let region = &pruned["constructs"][0];
    assert_eq!((&region["members"], region["bars"].as_array().unwrap().len()), (&json!(4), 2));

    let without_threads = json!(Data::of(&input, Budget { thread_costs: 1, ..TIGHT }));
    assert!(without_threads["threads"][0]["costs"].is_null());
    assert!(without_threads["pruned"].to_string().contains("too many threads"));
}

in_each_browser!(a_pruned_page_has_ompanalyzes_totals);

fn a_pruned_page_has_ompanalyzes_totals(browser: Browser) {
    let run = on_two_ranks(with_timeline(scene().job())).profile();
    let mut measurement = load(&run);
    let summary = &omprun_diagnose::Summary::of(&measurement);
    measurement.leave_out_set_aside();
    let input = Input {
        measurement: &measurement,
        summary,
        warnings: &[],
        read_source: None,
        selection: None,
        detailed: 0..u64::MAX,
    };
    let page = run.folder().with_file_name("pruned.html");
    fs::write(&page, Page::within(&input, [TIGHT]).unwrap().html).unwrap();
    stdout(browser.script("pruned.js", &run.folder()).env("PAGE", page));
}
