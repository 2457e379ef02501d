//! The viewer.

use std::io;

use crate::Document;
use crate::model::{Budget, Data, Input, SourceStatus};

/// Small enough to mail.
pub const MAX_BYTES: usize = 10_000_000;

const STYLES: &[&str] = &[include_str!("../page/viewer.css"), include_str!("../page/timeline/timeline.css")];
const SCRIPTS: &[&str] = &[
    include_str!("../page/profile.js"),
    include_str!("../page/rows.js"),
    include_str!("../page/range.js"),
    include_str!("../page/tracks.js"),
    include_str!("../page/scrolling.js"),
    include_str!("../page/state.js"),
    include_str!("../page/filters.js"),
    include_str!("../page/costs.js"),
    include_str!("../page/selection.js"),
    include_str!("../page/links.js"),
    include_str!("../page/absence.js"),
    include_str!("../page/sorting.js"),
    include_str!("../page/colours.js"),
    include_str!("../page/mpi.js"),
    include_str!("../page/overview.js"),
    include_str!("../page/toolbar.js"),
    include_str!("../page/flame-view.js"),
    include_str!("../page/open-rows.js"),
    include_str!("../page/outline.js"),
    include_str!("../page/table.js"),
    include_str!("../page/source.js"),
    include_str!("../page/devices.js"),
    include_str!("../page/thread-bars.js"),
    include_str!("../page/timeline/content.js"),
    include_str!("../page/timeline/words.js"),
    include_str!("../page/timeline/window.js"),
    include_str!("../page/timeline/chosen-event.js"),
    include_str!("../page/timeline/slowest.js"),
    include_str!("../page/regions.js"),
    include_str!("../page/timeline/drawing.js"),
    include_str!("../page/timeline/event-pane.js"),
    include_str!("../page/timeline/totals.js"),
    include_str!("../page/timeline/lanes.js"),
    include_str!("../page/timeline/view.js"),
    include_str!("../page/help.js"),
    include_str!("../page/main.js"),
];

pub struct Page {
    pub html: Vec<u8>,
    /// What the page says that it leaves out.
    pub pruned: Vec<String>,
    /// How many files it has text from.
    pub source_files: usize,
}

impl Page {
    /// The most detailed page that stays under [`MAX_BYTES`], or else the smallest.
    pub fn of(input: &Input) -> io::Result<Self> {
        let mut threads = input.measurement.processes.iter().flat_map(|process| &process.threads);
        // The first two budgets differ only in their events.
        let lacks_events = threads.all(|thread| thread.details.events.is_empty());
        Self::within(input, Budget::shrinking().skip(lacks_events.into()))
    }

    /// The same, with these budgets to try in turn.
    pub fn within(input: &Input, budgets: impl IntoIterator<Item = Budget>) -> io::Result<Self> {
        let program = input.measurement.command().first();
        let title = format!("{} - omprun", program.map_or("profile", |path| omprun_cct::base_name(path)));
        let document = Document { title: &title, styles: STYLES, scripts: SCRIPTS };
        let mut page = Self { html: Vec::new(), pruned: Vec::new(), source_files: 0 };
        for budget in budgets {
            let data = Data::of(input, budget);
            page.html.clear();
            document.write(&mut page.html, &data)?;
            page.source_files = data.files.iter().filter(|file| file.status == SourceStatus::Included).count();
            page.pruned = data.pruned;
            if page.html.len() < MAX_BYTES {
                break;
            }
        }
        Ok(page)
    }
}
