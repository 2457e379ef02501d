//! A result as a page with a differential flame graph.

use std::io::{self, Write};

use omprun_viewer_data::Document;
use serde_json::json;

use super::output::Outcome;
use super::wording;

const STYLE: &str = include_str!("../../../viewer-data/page/diff/diff.css");
const SCRIPT: &str = include_str!("../../../viewer-data/page/diff/diff.js");

pub fn write(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    let headline = wording::headline(outcome);
    let findings: Vec<_> = wording::items(outcome).into_iter().filter(|it| it.is_news).map(|it| it.text).collect();
    let paths: Vec<_> = outcome.verdict.comparison.iter().flat_map(|comparison| &comparison.paths).collect();
    let data =
        json!({"headline": headline, "findings": findings, "remarks": wording::remarks(outcome), "paths": paths});
    Document { title: headline, styles: &[STYLE], scripts: &[SCRIPT] }.write(out, &data)
}
