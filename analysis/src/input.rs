//! From the command line to a loaded measurement.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use omprun_cct::{Focus, Folder, Measurement, Metric, Options, Selection, Warning};
use omprun_symbols::{BadLimit, Cache};

use crate::args::{self, Costs, Input, Search};
use crate::sources::{self, Sources};
use crate::terminal::{note, sentence};

pub struct Loaded {
    pub folder: Folder,
    pub options: Options,
    pub measurement: Measurement,
    pub warnings: Vec<Warning>,
}

impl Input {
    pub fn load(&self, runtime_frames: bool, loops: bool) -> Result<Loaded> {
        self.folder.load(Selection { ranks: self.rank.clone(), threads: self.thread.clone() }, runtime_frames, loops)
    }
}

impl args::Folder {
    /// The run that is named, or those in a folder of runs.
    pub fn runs(&self) -> Result<Vec<PathBuf>> {
        Ok(Folder::runs_in(&named_or_newest(self.dir.as_deref())?))
    }

    pub fn load(&self, selection: Selection, runtime_frames: bool, loops: bool) -> Result<Loaded> {
        load(self.dir.as_deref(), Options { selection, runtime_frames, loops, ..self.search.options()? })
    }
}

impl Search {
    pub fn options(&self) -> Result<Options> {
        if let Some(missing) = self.search_path.iter().find(|folder| !folder.is_dir()) {
            bail!("--search-path {} is not a folder. Name the folder that holds the files.", missing.display());
        }
        let cache = Cache::of_user().map_err(bad_limit)?;
        Ok(Options { search_path: self.search_path.clone(), cache, ..Options::default() })
    }
}

pub fn bad_limit(error: BadLimit) -> anyhow::Error {
    anyhow!("{error}. {}", sentence(BadLimit::CURE))
}

impl Costs {
    pub fn metric(&self, measurement: &Measurement) -> Result<Metric> {
        let known: Vec<_> = measurement.tree.metrics().collect();
        Metric::named(&self.metric).filter(|metric| known.contains(metric)).ok_or_else(|| {
            let names: Vec<_> = known.iter().map(|metric| metric.name()).collect();
            let (asked, names) = (&self.metric, names.join(", "));
            let why = match Metric::named(asked).is_some_and(|metric| Metric::OF_DEVICES.contains(&metric)) {
                true => "no device was measured, and `omprun --list-devices` shows which can be",
                false => "`omprun -e EVENT` adds perf events",
            };
            anyhow!("the measurement has no metric {asked}. It has {names}; {why}.")
        })
    }
}

pub fn folder(dir: Option<&Path>) -> Result<Folder> {
    Ok(Folder::open(&named_or_newest(dir)?)?)
}

pub fn named_or_newest(dir: Option<&Path>) -> Result<PathBuf> {
    Ok(dir.map_or_else(|| Folder::newest(Path::new(".")), |dir| Ok(dir.to_owned()))?)
}

pub fn load(dir: Option<&Path>, options: Options) -> Result<Loaded> {
    let folder = folder(dir)?;
    let measurement = with_progress(|file_done| omprun_cct::load(&folder, &options, file_done))?;
    Ok(Loaded::new(folder, options, measurement))
}

/// Shows a bar on a terminal, once the work has taken long enough to wonder.
pub fn with_progress<T>(work: impl FnOnce(&(dyn Fn(usize) + Sync)) -> T) -> T {
    const PATIENCE: Duration = Duration::from_millis(500);
    let template = ProgressStyle::with_template("{spinner} reading and symbolizing {wide_bar} {pos}/{len} processes");
    let bar = ProgressBar::with_draw_target(Some(1), ProgressDrawTarget::hidden());
    let bar = &bar.with_style(template.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let (working, done) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        // Where `ulimit -u` leaves no thread for it, there is no bar.
        let _ = std::thread::Builder::new().spawn_scoped(scope, move || {
            if done.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                while done.recv_timeout(PATIENCE / 5) == Err(RecvTimeoutError::Timeout) {
                    bar.tick();
                }
                bar.finish_and_clear();
            }
        });
        let _working = working;
        work(&|files| {
            bar.set_length(files as u64);
            bar.inc(1);
        })
    })
}

impl Loaded {
    pub fn new(folder: Folder, options: Options, measurement: Measurement) -> Self {
        options.cache.iter().for_each(|cache| sources::keep(&measurement, cache));
        Self { warnings: omprun_diagnose::warnings(&measurement), folder, options, measurement }
    }

    /// Reads the run again, for what ran below the frames with this name. The warnings stay those of the whole run.
    pub fn focus(&mut self, name: &str) -> Result<()> {
        let focus = Focus::in_tree(&self.measurement.tree, name).ok_or_else(|| unknown_frame(name))?;
        let options = Options { focus: Some(focus), ..self.options.clone() };
        let mut part = match with_progress(|file_done| omprun_cct::load(&self.folder, &options, file_done)) {
            Err(omprun_cct::Error::NothingSelected) => {
                bail!("no time was measured in {name}. Name a frame that `ompanalyze tree` shows.")
            }
            loaded => loaded?,
        };
        part.close_gaps(&self.measurement);
        self.measurement = part;
        Ok(())
    }

    pub fn sources(&self) -> Sources<'_> {
        Sources::of(&self.measurement, &self.folder, &self.options)
    }

    /// Each as one text, with its cure.
    pub fn warning_texts(&self) -> Vec<String> {
        self.warnings.iter().map(warning_text).collect()
    }

    pub fn note_warnings(&self) {
        self.warning_texts().iter().for_each(|text| note(&format!("warning: {text}")));
    }
}

pub fn warning_text(Warning { message, cure, .. }: &Warning) -> String {
    format!("{}. {}", message.trim_end_matches('.'), sentence(cure)).trim_end().to_owned()
}

pub fn unknown_frame(name: &str) -> anyhow::Error {
    anyhow!("no frame has {name} in its name. `ompanalyze flat --threshold 0` lists the names.")
}
