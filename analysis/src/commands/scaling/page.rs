//! The comparison as a page, which needs no script.

use std::io::{self, Write};

use omprun_diagnose::units::duration;

use super::{Document, Run, chart, prose};
use crate::table::share;
use crate::terminal::clean;

const STYLE: &str = include_str!("page.css");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

fn escaped(text: &str) -> String {
    quick_xml::escape::escape(clean(text)).into_owned()
}

fn element(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>", escaped(text))
}

fn table<const COLUMNS: usize>(titles: [&str; COLUMNS], rows: impl Iterator<Item = [String; COLUMNS]>) -> String {
    let rows: String =
        rows.map(|row| format!("<tr>{}</tr>\n", row.map(|cell| element("td", &cell)).concat())).collect();
    format!(
        "<div class=\"table\"><table><tr>{}</tr>\n{rows}</table></div>",
        titles.map(|it| element("th", it)).concat()
    )
}

pub(super) fn write(document: &Document, out: &mut dyn Write) -> io::Result<()> {
    let runs: Vec<_> = document.runs.iter().map(|it| it.run).collect();
    let mut body = vec![element("h1", &document.command)];
    body.extend(document.warnings.iter().map(|text| format!("<p class=\"warning\">{}</p>", escaped(text))));
    body.extend([element("h2", &document.verdict()), chart::svg(&runs, document.stops_paying_at)]);
    let row = |Run { run, dir }: &Run| {
        let speedup = format!("{:.2}x", run.speedup);
        [
            run.threads.to_string(),
            prose::source(run).into(),
            duration(run.elapsed_s),
            speedup,
            share(run.scaling_efficiency),
            dir.clone(),
        ]
    };
    body.push(table(
        ["threads", "source", "elapsed", "speed-up", "efficiency", "measurement"],
        document.runs.iter().map(row),
    ));
    for run in runs.iter().filter(|run| run.threads > 1) {
        body.push(element("h2", &prose::limits_heading(run)));
        let shown = prose::shown_limits(&run.limits, run.elapsed_s);
        let items = shown.iter().map(|(title, limit)| {
            format!("<li>{}: {}; {}.</li>", element("b", title), escaped(&limit.evidence), escaped(&limit.remedy))
        });
        body.push(format!("<ol>{}</ol>", String::from_iter(items)));
        let after = prose::after_limits(&run.limits, run.elapsed_s, run.scaling_efficiency);
        body.extend(after.map(|text| element("p", &text)));
    }
    for graph in document.task_graphs() {
        body.extend([element("h2", &prose::task_heading(graph)), table(prose::TASK_TITLES, prose::task_rows(graph))]);
    }
    if !document.growing.is_empty() {
        let rows = document.growing.iter().take(prose::SHOWN_CONTEXTS);
        let rows = rows.map(|it| [format!("+{}", duration(it.growth_s)), it.place.to_string(), it.function.clone()]);
        body.push(element("h2", "Work that grows with the threads, in the measured runs"));
        body.extend([table(["growth", "where", "function"], rows), element("p", prose::GROWTH_CAUSES)]);
    }
    if document.has_predictions() {
        body.extend([element("h2", "What a prediction cannot foresee"), element("p", prose::UNFORESEEN)]);
    }
    omprun_viewer_data::write_head(out, &format!("Scaling of {}", clean(&document.command)), POLICY, STYLE)?;
    writeln!(out, "<body><main>\n{}\n</main></body>\n</html>", body.join("\n"))
}
