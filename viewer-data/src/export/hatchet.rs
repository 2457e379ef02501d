//! The JSON that Hatchet's `GraphFrame.from_literal` takes.

use std::io::{self, Write};

use omprun_cct::views::Paths;
use omprun_cct::{Frame, Metric, Tree};
use omprun_diagnose::units::seconds;
use serde_json::{Map, json};

/// Frames are merged by name, as Hatchet matches the nodes of two profiles.
pub fn write(out: &mut dyn Write, tree: &Tree) -> io::Result<()> {
    let mut paths = Paths::default();
    let numbers = paths.add(tree, |location| Some(location.frame.name.clone()));
    let mut frames: Vec<Option<&Frame>> = vec![None; paths.count()];
    let mut depths = vec![0; paths.count()];
    for (node, &path) in tree.nodes().zip(&numbers) {
        let frame = &*tree.location(node).frame;
        frames[path] = Some(frames[path].map_or(frame, |known| known.min(frame)));
        depths[path] = tree.parent(node).map_or(0, |parent| depths[numbers[parent.index()]] + 1);
    }
    let column = |metric: Metric, name: String, costs: Vec<f64>| {
        let mut sums = vec![0.0; paths.count()];
        numbers.iter().zip(costs).for_each(|(&path, cost)| sums[path] += cost);
        (name, if metric.is_time() { sums.into_iter().map(seconds).collect() } else { sums })
    };
    let both = |metric| {
        let (own, whole) = (tree.exclusive(metric), tree.inclusive(tree.exclusive(metric)));
        [column(metric, metric.to_string(), own), column(metric, format!("{metric} (inc)"), whole)]
    };
    let columns: Vec<(String, Vec<f64>)> = tree.metrics().flat_map(both).collect();

    // A tree can be too deep for a serializer that recurses.
    let mut open = 0;
    write!(out, "[")?;
    for (path, frame) in paths.sorted().into_iter().filter_map(|path| Some((path, frames[path]?))) {
        if open > depths[path] {
            write!(out, "{},", "]}".repeat(open - depths[path]))?;
        }
        let file = frame.file.as_ref().map_or("", |file| file);
        let frame = json!({ "name": frame.name, "type": frame.kind, "file": file, "module": frame.module });
        let metrics: Map<_, _> = columns.iter().map(|(name, costs)| (name.clone(), costs[path].into())).collect();
        write!(out, "\n{{\"frame\":{frame},\"metrics\":{},\"children\":[", json!(metrics))?;
        open = depths[path] + 1;
    }
    writeln!(out, "{}]", "]}".repeat(open))
}
