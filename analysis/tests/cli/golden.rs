//! The text that users read. `INSTA_UPDATE=always cargo test -p ompanalyze` rewrites the files in `snapshots/`.

use insta::assert_snapshot;
use unicode_width::UnicodeWidthStr;

use crate::findings::{contended, producer, uneven_loop};
use crate::program::source_folder;
use crate::run::{Desk, stdout};
use crate::synthetic::textbook;

const VIEWS: [&str; 7] = ["report", "tree", "callers", "flat", "regions", "threads", "source"];

/// Three ranks with different faults.
fn job() -> Desk {
    let mut ranks = [uneven_loop([0, 1000]), contended(), producer(100, 100)];
    (1..).zip(&mut ranks).for_each(|(rank, process)| process.process.rank = rank);
    Desk::with(&ranks)
}

fn transcript(desk: &Desk, lines: impl IntoIterator<Item = String>) -> String {
    desk.write("solver.c", &std::fs::read(source_folder().join("solver.c")).unwrap());
    lines.into_iter().map(|line| format!("$ ompanalyze {line}\n{}\n", desk.text(&line))).collect()
}

#[test]
fn one_process() {
    let lines = [&VIEWS[..6], &["source --search-path .", "tree --focus solve --depth 2 -m idle-blame"]].concat();
    assert_snapshot!(transcript(&Desk::with(&[textbook()]), lines.into_iter().map(String::from)));
}

#[test]
fn several_ranks() {
    let lines = ["report", "tree", "regions", "threads", "source --file solver.c --search-path ."];
    assert_snapshot!(transcript(&job(), lines.map(String::from)));
}

#[test]
fn csv() {
    assert_snapshot!(transcript(&Desk::with(&[textbook()]), VIEWS.map(|view| format!("{view} --format csv"))));
}

#[test]
fn report_json() {
    assert_snapshot!(Desk::with(&[textbook()]).text("report --format json"));
}

#[test]
fn help() {
    let commands = ["", "tree ", "regions ", "source ", "scaling ", "export ", "merge ", "store-symbols "];
    assert_snapshot!(transcript(&Desk::with(&[]), commands.map(|command| format!("{command}-h"))));
}

#[test]
fn text_fits_a_narrow_terminal() {
    let desk = job();
    for (view, columns) in VIEWS.into_iter().flat_map(|view| [(view, 40), (view, 72)]) {
        let text = stdout(desk.command(view).env("COLUMNS", columns.to_string()).output().unwrap());
        assert!(text.lines().count() > 3 && text.lines().all(|line| line.width() <= columns), "{columns}:\n{text}");
    }
}
