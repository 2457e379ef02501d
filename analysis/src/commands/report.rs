//! `report`: one screen that says where the time went and what to fix.

use std::io::{self, Write};

use anyhow::Result;
use omprun_cct::{Metric, Part, ratio};
use omprun_diagnose::units::{counted, duration, percent};
use omprun_diagnose::{BUSY_MACHINE, Efficiency, Finding, GpuRow, Summary, units};
use serde::Serialize;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use super::contexts::{self, Direction, Record};
use super::{Costed, time};
use crate::args::{Format, Report};
use crate::input::Loaded;
use crate::table::{Column, Table, share, write_csv, write_json};
use crate::terminal::{Style, Terminal};

const SHOWN_FINDINGS: usize = 5;
const SHOWN_REGIONS: usize = 4;
const SHOWN_OPERATIONS: usize = 4;
const SHOWN_HOT_SPOTS: usize = 6;
const SHOWN_WARNINGS: usize = 8;

/// How a part is drawn in the bar. The shapes tell them apart without colour.
fn drawing(part: Part) -> (char, Style) {
    match part {
        Part::Work => ('█', Style::Green),
        Part::SerialIdle => ('░', Style::Blue),
        Part::BarrierWait => ('▒', Style::Yellow),
        Part::MutexWait => ('▓', Style::Red),
        Part::TaskWait => ('≈', Style::Yellow),
        Part::Overhead => ('+', Style::Magenta),
        Part::Mpi => ('=', Style::Cyan),
        Part::DeviceWait => ('#', Style::Cyan),
        Part::OffCpu => ('·', Style::Dim),
    }
}

#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    summary: &'a Summary,
    hot_spots: Costed<Record<'a>>,
    warnings: Vec<String>,
    warning_codes: Vec<&'static str>,
}

pub fn run(args: &Report, out: &mut dyn Write, terminal: &Terminal) -> Result<()> {
    let format = args.listing.format;
    let loaded = args.listing.input.load(args.costs.runtime_frames)?;
    let (metric, view) = contexts::view(args, &loaded.measurement)?;
    let summary = Summary::of(&loaded.measurement);
    let (total, mut hot) = (view.total(), view.flat());
    // The breakdown has the waits already.
    hot.retain(|row| metric != Metric::Time || row.location.frame.kind.is_work());
    let least = args.threshold.share(format) * hot.iter().map(|row| row.exclusive).sum::<f64>();
    hot.retain(|row| row.exclusive > least);
    hot.truncate(SHOWN_HOT_SPOTS);
    let spreads = contexts::spreads(Direction::Flat, args, &loaded.measurement, metric, &hot);
    match format {
        Format::Json => {
            let rows = hot.iter().zip(spreads).map(|(row, spread)| Record::of(row, spread, metric));
            let hot_spots = Costed::new(metric, total, rows.collect());
            let warning_codes = loaded.warnings.iter().map(|warning| warning.code).collect();
            write_json(
                out,
                &Document { summary: &summary, hot_spots, warnings: loaded.warning_texts(), warning_codes },
            )?;
        }
        Format::Csv => {
            loaded.note_warnings();
            write_csv(out, &["section", "name", "function", "file", "line", "value"], csv_records(&summary))?;
        }
        Format::Text => {
            let mut screen = Screen { out, terminal, summary: &summary };
            screen.run_facts(&loaded)?;
            screen.breakdown()?;
            screen.findings(loaded.warnings.iter().any(|warning| warning.code == BUSY_MACHINE))?;
            screen.regions()?;
            screen.device_work(&loaded)?;
            if !hot.is_empty() {
                screen
                    .heading(&format!("Hot spots by {metric}{}", contexts::spread_legend(Direction::Flat, &spreads)))?;
                contexts::write_rows(Direction::Flat, &hot, &spreads, metric, total, out, &terminal.on_one_screen())?;
            }
        }
    }
    Ok(())
}

fn csv_records(summary: &Summary) -> Vec<Value> {
    let (document, mut records) = (json!(summary), Vec::new());
    for name in ["complete", "elapsed_s", "processes", "threads", "samples"] {
        records.push(json!({ "section": "run", "name": name, "value": document[name] }));
    }
    for section in ["thread_time_s", "efficiency"] {
        let fields = document[section].as_object().into_iter().flatten();
        records.extend(fields.map(|(name, value)| json!({ "section": section, "name": name, "value": value })));
    }
    for (list, section, value) in
        [("findings", "finding_gain_s", "gain_s"), ("regions", "region_elapsed_s", "elapsed_s")]
    {
        for mut record in document[list].as_array().into_iter().flatten().cloned() {
            (record["section"], record["name"], record["value"]) =
                (section.into(), record["kind"].clone(), record[value].clone());
            records.push(record);
        }
    }
    records
}

fn subject(finding: &Finding) -> String {
    let mut subject = finding.kind.name().to_owned();
    if finding.place.has_line() {
        subject += &format!(" at {}", finding.place);
    }
    if !finding.function.is_empty() && !finding.function.starts_with('<') {
        subject += &format!(" in {}", finding.function);
    }
    if finding.similar > 0 {
        subject += &format!(", and {}", counted(finding.similar as f64, "smaller place"));
    }
    subject
}

/// As many of a path's last frames as fit, and at least one.
fn innermost(path: &[String], room: usize) -> String {
    let mut used = 0;
    let fits = |name: &&String| {
        used += name.width() + " > ".len();
        used <= room + " > ".len()
    };
    let first = path.len() - path.iter().rev().take_while(fits).count().max(1);
    format!("{}{}", if first > 0 { "… > " } else { "" }, path[first..].join(" > "))
}

struct Screen<'a> {
    out: &'a mut dyn Write,
    terminal: &'a Terminal,
    summary: &'a Summary,
}

impl Screen<'_> {
    fn heading(&mut self, text: &str) -> io::Result<()> {
        writeln!(self.out)?;
        self.terminal.paragraph(self.out, "", Style::Bold, text)
    }

    fn say(&mut self, lead: &str, text: &str) -> io::Result<()> {
        self.terminal.paragraph(self.out, lead, Style::Plain, text)
    }

    fn run_facts(&mut self, loaded: &Loaded) -> io::Result<()> {
        let summary = self.summary;
        self.terminal.line(self.out, Style::Bold, &summary.command.join(" "))?;
        let mut facts = vec![format!("{} elapsed", duration(summary.elapsed_s))];
        facts.extend((summary.processes > 1).then(|| counted(summary.processes as f64, "process")));
        facts.extend([counted(summary.threads as f64, "thread"), counted(summary.samples as f64, "sample")]);
        facts.extend(loaded.measurement.main_process().into_iter().flat_map(|process| process.runtimes.clone()));
        if summary.helper_processes > 0 {
            facts.push(format!("{} left out", counted(summary.helper_processes as f64, "idle helper process")));
        }
        facts.extend(summary.exit_status.map(|status| format!("exit status {status}")));
        self.say("", &format!("{}; from {}", facts.join(", "), loaded.folder.path.display()))?;
        if !summary.settings.is_empty() {
            let settings = Vec::from_iter(summary.settings.iter().map(|(name, value)| format!("{name}={value}")));
            self.say("", &format!("With {}", settings.join(" ")))?;
        }
        let warnings = loaded.warning_texts();
        for text in warnings.iter().take(SHOWN_WARNINGS) {
            self.terminal.paragraph(self.out, "warning: ", Style::Yellow, text)?;
        }
        if warnings.len() > SHOWN_WARNINGS {
            self.say("", &format!("--format json lists all {} warnings.", warnings.len()))?;
        }
        Ok(())
    }

    fn breakdown(&mut self) -> io::Result<()> {
        let Summary { thread_time_s: time, efficiency, openmp_threads, threads, .. } = self.summary;
        let others = if *threads > *openmp_threads as u64 { " OpenMP" } else { "" };
        let whose = counted(*openmp_threads as f64, format!("{others} thread").trim_start());
        self.heading(&format!("Thread time: {} on {whose}", duration(time.total())))?;
        let width = self.terminal.prose_width().min(80);
        let (mut bar, mut legend, mut sum, mut drawn) = (String::new(), Vec::new(), 0.0, 0);
        for (part, name, (shape, style)) in Part::ALL.map(|it| (time.part(it), it.name(), drawing(it))) {
            sum += part;
            let end = ((ratio(sum, time.total()) * width as f64).round() as usize).clamp(drawn, width);
            bar += &self.terminal.paint(style, &shape.to_string().repeat(end - drawn));
            drawn = end;
            if ratio(part, time.total()) >= 0.0005 {
                let shape = self.terminal.paint(style, &shape.to_string());
                legend.push(format!(
                    "{shape} {name:<12} {:>8} {:>6}",
                    duration(part),
                    share(ratio(part, time.total()))
                ));
            }
        }
        writeln!(self.out, "{bar}")?;
        legend
            .chunks(if width >= 66 { 2 } else { 1 })
            .try_for_each(|pair| writeln!(self.out, "{}", pair.join("      ")))?;
        if let Efficiency {
            parallel: Some(all),
            serialization: Some(a),
            load_balance: Some(b),
            scheduling: Some(c),
            ..
        } = *efficiency
            && !self.summary.regions.is_empty()
        {
            let [all, a, b, c] = [all, a, b, c].map(percent);
            self.say(
                "",
                &format!("Parallel efficiency {all} = serialization {a} × load balance {b} × scheduling {c}"),
            )?;
        }
        for spread in self.summary.rank_spread.iter().filter(|spread| spread.most > 0.0) {
            let (name, show): (_, fn(f64) -> String) = match spread.quantity {
                "work_s" => ("Work", duration),
                "mpi_s" => ("MPI time", duration),
                _ => ("Parallel efficiency", percent),
            };
            let [least, mean, most] = [spread.least, spread.mean, spread.most].map(show);
            let (low, high) = (spread.least_rank, spread.most_rank);
            self.say("", &format!("{name} by rank: from {least} (rank {low}) to {most} (rank {high}), mean {mean}"))?;
        }
        Ok(())
    }

    fn findings(&mut self, was_busy: bool) -> io::Result<()> {
        let Summary { findings, elapsed_s, efficiency, regions, samples, .. } = self.summary;
        if findings.is_empty() {
            writeln!(self.out)?;
            let why = match efficiency.parallel {
                None => "they need the OpenMP events of all threads.",
                Some(_) if regions.is_empty() => "no parallel region was measured.",
                Some(_) if *samples < 10 => "the run is too short to judge.",
                Some(_) if was_busy => "waiting for a CPU could explain the losses. See the warning above.",
                Some(_) => "no OpenMP loss is large enough to be worth fixing.",
            };
            return self.say("", &format!("No findings: {why}"));
        }
        self.heading("Findings, by the wall time that a fix could save")?;
        for (position, finding) in findings.iter().enumerate().take(SHOWN_FINDINGS) {
            let share = percent(ratio(finding.gain_s, *elapsed_s));
            let title = format!("{} ({share}) {}", duration(finding.gain_s), subject(finding));
            self.terminal.paragraph(self.out, &format!("{}. ", position + 1), Style::Bold, &title)?;
            // The evidence may begin with a function's name, whose case must stay.
            let evidence = &finding.evidence;
            if let Some(earlier) = findings[..position].iter().position(|other| other.remedy == finding.remedy) {
                self.say("   ", &format!("{evidence}. Fix: as in {}.", earlier + 1))?;
                continue;
            }
            self.say("   ", &format!("{evidence}."))?;
            self.say("   ", &format!("Fix: {}.", finding.remedy))?;
            if finding.context.len() > 2 {
                let path = innermost(&finding.context[1..], self.terminal.prose_width() - "   in … > ".width());
                self.terminal.line(self.out, Style::Dim, &format!("   in {path}"))?;
            }
        }
        if findings.len() > SHOWN_FINDINGS {
            self.say("", &format!("--format json lists all {} findings.", findings.len()))?;
        }
        Ok(())
    }

    fn device_work(&mut self, loaded: &Loaded) -> io::Result<()> {
        let rows = omprun_diagnose::gpu_rows(&loaded.measurement);
        let is_shown = |row: &&GpuRow| row.depth == 0 && row.operation != "sync";
        let shown: Vec<_> = rows.iter().filter(is_shown).take(SHOWN_OPERATIONS).collect();
        if shown.is_empty() {
            return Ok(());
        }
        let devices = omprun_diagnose::device_rows(&loaded.measurement);
        let shares: Vec<_> = devices.iter().filter_map(|device| device.utilization).collect();
        let busy = match shares.len() {
            0 => String::new(),
            count => format!(", at {} utilization", percent(shares.iter().sum::<f64>() / count as f64)),
        };
        self.heading(&format!("Device work{busy} (`ompanalyze gpu` lists all)"))?;
        super::gpu::write_rows(&shown, self.out, self.terminal)
    }

    fn regions(&mut self) -> io::Result<()> {
        let regions = &self.summary.regions;
        match regions.len() {
            0 => return Ok(()),
            1..=SHOWN_REGIONS => self.heading("Parallel regions")?,
            all => self.heading(&format!("The longest of {all} parallel regions"))?,
        }
        let numbers = [("elapsed", 0), ("%", 0), ("count", 2), ("imbalance", 1)];
        let numbers = numbers.map(|(title, spare)| Column::number(title).spare(spare));
        let mut table =
            Table::new(numbers.into_iter().chain([Column::text("where"), Column::text("function").spare(3)]));
        for row in regions.iter().take(SHOWN_REGIONS) {
            let cells = [
                time(row.elapsed_s),
                share(ratio(row.elapsed_s, self.summary.elapsed_s)),
                units::count(row.instances as f64),
                row.imbalance.map_or(String::new(), share),
                row.site.place.to_string(),
                row.function.clone(),
            ];
            table.row(Style::Plain, cells);
        }
        table.write(self.out, &self.terminal.on_one_screen())
    }
}
