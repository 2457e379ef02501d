//! Folded stacks: one line for each calling context.

use std::io::{self, Write};

use omprun_cct::views::Paths;
use omprun_cct::{Metric, Tree};

use crate::rounding::Rounding;

/// `clean` makes a name safe for one line of a terminal.
pub fn write(out: &mut dyn Write, tree: &Tree, metric: Metric, clean: fn(&str) -> String) -> io::Result<()> {
    let mut paths = Paths::default();
    let numbers = paths.add(tree, |location| Some(clean(&location.frame.name).replace(';', ":")));
    let mut costs = vec![0.0; paths.count()];
    numbers.into_iter().zip(tree.exclusive(metric)).for_each(|(path, cost)| costs[path] += cost);
    let mut rounding = Rounding::of(metric);
    for path in paths.sorted() {
        let whole = rounding.whole(costs[path]);
        if whole > 0 {
            writeln!(out, "{} {whole}", paths.names(path).join(";"))?;
        }
    }
    Ok(())
}
