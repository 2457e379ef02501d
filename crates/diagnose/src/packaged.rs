//! Losses inside an interpreter or an installed package get a remedy that its user can follow.

use std::collections::HashMap;

use omprun_cct::Measurement;

use crate::findings::{Cause, Finding, FindingKind};
use crate::units::seconds;

pub fn reworded(mut findings: Vec<Finding>, measurement: &Measurement) -> Vec<Finding> {
    // For each function of theirs, whether it is the interpreter's. A name that the user's code has too is the user's.
    let (tree, mut functions) = (&measurement.tree, HashMap::new());
    for (node, ownership) in tree.nodes().zip(measurement.ownership()) {
        let own = ownership.packaged.map(|_| ownership.is_interpreter());
        let known = functions.entry(tree.location(node).frame.function.as_str()).or_insert(own);
        *known = own.and(*known);
    }
    for finding in &mut findings {
        let Some(&Some(is_interpreter)) = functions.get(finding.function.as_str()) else { continue };
        if let Some(rest) = finding.evidence.strip_prefix(&finding.function).filter(|_| is_interpreter) {
            finding.evidence = format!("the interpreter{rest}");
        }
        if is_interpreter && finding.place.function == finding.function {
            // Nobody has a use for a line of the interpreter's source.
            (finding.place.file, finding.place.line, finding.file, finding.line) = Default::default();
            finding.site = (&finding.place).into();
        }
        let remedy = match (finding.kind, is_interpreter) {
            (FindingKind::Oversubscription, _) => continue,
            _ if finding.cause == Some(Cause::SlowerThread) => continue,
            (FindingKind::Serial, true) => {
                "find the script's slow lines with the language's own profiler, such as Python's cProfile"
            }
            (FindingKind::Serial, _) => {
                "this is an installed package: call it less, or look for its setting for threads"
            }
            (FindingKind::Imbalance, _) => {
                "an installed package shares out this work: order your input so that its parts cost the same, or look for a \
                 setting for chunks"
            }
            _ => "this is inside an installed package: give each call more work, or try fewer threads",
        };
        let reworded = Finding { remedy: remedy.into(), is_ceiling: true, ..finding.clone() };
        *finding = reworded.with_gain(finding.gain_s, seconds(measurement.elapsed()));
    }
    findings
}
