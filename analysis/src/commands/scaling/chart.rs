//! Speed-up against threads, as SVG. Both axes double at each step, so perfect scaling is a straight line.

use omprun_diagnose::ScalingRun;

use super::prose;

const WIDTH: f64 = 720.0;
const HEIGHT: f64 = 400.0;
const MARGIN: f64 = 52.0;

struct Axes {
    /// The least and the most of each, as powers of two.
    threads: [f64; 2],
    speedup: [f64; 2],
}

impl Axes {
    fn x(&self, threads: f64) -> f64 {
        MARGIN + (WIDTH - 2.0 * MARGIN) * part(self.threads, threads)
    }

    fn y(&self, speedup: f64) -> f64 {
        HEIGHT - MARGIN - (HEIGHT - 1.5 * MARGIN) * part(self.speedup, speedup)
    }

    fn point(&self, run: &ScalingRun) -> [f64; 2] {
        [self.x(run.threads as f64), self.y(run.speedup)]
    }
}

fn part([least, most]: [f64; 2], value: f64) -> f64 {
    ((value.log2() - least) / (most - least).max(1.0)).clamp(0.0, 1.0)
}

fn line(class: &str, [x1, y1]: [f64; 2], [x2, y2]: [f64; 2]) -> String {
    format!(r#"<line class="{class}" x1="{x1:.1}" y1="{y1:.1}" x2="{x2:.1}" y2="{y2:.1}"/>"#)
}

/// The text is never the user's.
fn label(class: &str, [x, y]: [f64; 2], text: &str) -> String {
    format!(r#"<text class="{class}" x="{x:.1}" y="{y:.1}">{text}</text>"#)
}

/// The runs are by thread count.
pub fn svg(runs: &[&ScalingRun], stops_paying_at: Option<u64>) -> String {
    let (Some(first), Some(last)) = (runs.first(), runs.last()) else { return String::new() };
    let [fewest, most] = [first, last].map(|run| run.threads as f64);
    let powers = || runs.iter().map(|run| run.speedup.max(1.0 / 64.0).log2());
    let speedup =
        [powers().fold(0.0, f64::min).floor(), powers().fold((most / fewest).log2(), f64::max).ceil().max(1.0)];
    let axes = Axes { threads: [fewest.log2(), most.log2()], speedup };
    let (top, bottom) = (MARGIN / 2.0, HEIGHT - MARGIN);

    let mut parts = Vec::new();
    for step in (speedup[0] as i32..=speedup[1] as i32).map(|power| 2f64.powi(power)) {
        let y = axes.y(step);
        parts.extend([
            line("grid", [MARGIN, y], [WIDTH - MARGIN, y]),
            label("end", [MARGIN - 10.0, y + 4.0], &format!("{step}x")),
        ]);
    }
    parts.extend(
        runs.iter().map(|run| label("middle", [axes.x(run.threads as f64), bottom + 20.0], &run.threads.to_string())),
    );
    parts.push(label("middle", [WIDTH / 2.0, bottom + 42.0], "threads"));
    parts.push(line("perfect", [axes.x(fewest), axes.y(1.0)], [axes.x(most), axes.y(most / fewest)]));
    if let Some(x) = stops_paying_at.map(|threads| axes.x(threads as f64)) {
        let (anchor, offset) = if x > WIDTH / 2.0 { ("end", -6.0) } else { ("start", 6.0) };
        parts.extend([
            line("knee", [x, top], [x, bottom]),
            label(anchor, [x + offset, top - 6.0], "more cores stop paying"),
        ]);
    }
    parts.extend(runs.windows(2).map(|pair| line(prose::source(pair[1]), axes.point(pair[0]), axes.point(pair[1]))));
    for run in runs {
        let ([x, y], class) = (axes.point(run), prose::source(run));
        let tip = prose::limits_heading(run);
        parts.push(format!(r#"<circle class="{class}" cx="{x:.1}" cy="{y:.1}" r="5"><title>{tip}</title></circle>"#));
        parts.push(label("start value", [x + 8.0, y + 16.0], &format!("{:.1}x", run.speedup)));
    }
    let shown = |class: &&str| *class == "perfect" || runs.iter().any(|run| prose::source(run) == *class);
    for (row, class) in (0..).zip(["measured", "predicted", "perfect"].into_iter().filter(shown)) {
        let [x, y] = [MARGIN + 16.0, top + 18.0 + 18.0 * f64::from(row)];
        parts.extend([line(class, [x, y], [x + 30.0, y]), label("start", [x + 38.0, y + 4.0], class)]);
    }
    format!(
        r#"<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="Speed-up by threads">{}</svg>"#,
        parts.join("\n")
    )
}
