//! What the reader must know before trusting the figures.

use std::collections::BTreeMap;
use std::path::Path;

use omprun_format::read::{Damage, Profile};
use omprun_format::stretch::Stretch;
use serde::{Deserialize, Deserializer, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Warning {
    /// A heading on the troubleshooting page.
    #[serde(deserialize_with = "code")]
    pub code: Code,
    pub message: String,
    /// Empty if the message holds it.
    pub cure: String,
}

/// Serde would borrow a field that is spelled `&str` from its input.
type Code = &'static str;

/// Codes are constants elsewhere. A stored one is a few bytes, read once.
fn code<'de, D: Deserializer<'de>>(input: D) -> Result<Code, D::Error> {
    Ok(String::deserialize(input)?.leak())
}

impl Warning {
    pub fn new(code: &'static str, message: impl Into<String>, cure: impl Into<String>) -> Self {
        Self { code, message: message.into(), cure: cure.into() }
    }

    /// The code of the warning that the run was measured with `omprun --delay` or `--duration`.
    pub const STRETCH: Code = "stretch";

    fn of_stretch(stretch: Stretch) -> Self {
        let [delay, duration] = [stretch.delay_ns, stretch.duration_ns].map(|ns| ns as f64 / 1e9);
        let span = match (stretch.delay_ns, stretch.duration_ns) {
            (_, 0) => format!("from {delay} s after its start to its end"),
            (0, _) => format!("at most its first {duration} s"),
            _ => format!("at most {duration} s, from {delay} s after its start"),
        };
        let message = format!("only a stretch of the run was measured: {span}");
        Self::new(Self::STRETCH, message, "All figures are of that stretch.")
    }
}

/// The warnings of single files and processes. Those alike are said once, with a count.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Warnings(BTreeMap<(String, String), (Warning, usize)>);

impl Warnings {
    pub fn add_for_file(&mut self, warning: Warning) {
        self.add((warning.code.into(), warning.message.clone()), (warning, 1));
    }

    pub fn add_for_process(&mut self, profile: &Profile, file: &Path, copies: omprun_checkup::Copies) {
        profile.stretch.into_iter().for_each(|stretch| self.add_for_file(Warning::of_stretch(stretch)));
        let is_damaged = profile.damage != Damage::default();
        // Samples that the file lost are not the timer's fault.
        let problems = omprun_checkup::problems(profile, copies);
        for problem in problems.into_iter().filter(|it| !is_damaged || it.code != "undersampled") {
            // Ranks have the same problem with different figures.
            let wording = problem.message.replace(|letter: char| letter.is_ascii_digit(), "");
            self.add((problem.code.into(), wording), (Warning::new(problem.code, problem.message, problem.cure), 1));
        }
        if profile.timeline.is_damaged && !is_damaged {
            let message =
                format!("the timeline in {} lacks events that were recorded, and is summed there", file.display());
            self.add_for_file(Warning::new("damaged-file", message, "Copy the file again, or measure again."));
        }
        if is_damaged {
            let state = if profile.damage.truncated { "is cut short" } else { "is damaged" };
            let message = format!("{} {state}, and only its intact part is shown", file.display());
            self.add_for_file(Warning::new("damaged-file", message, "Copy the file again, or measure again."));
        }
    }

    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(key, counted)| self.add(key, counted));
    }

    pub fn counted(&self) -> impl Iterator<Item = &(Warning, usize)> {
        self.0.values()
    }

    pub fn first(&self) -> Option<&Warning> {
        self.0.values().next().map(|(warning, _)| warning)
    }

    fn add(&mut self, key: (String, String), (warning, count): (Warning, usize)) {
        let known = self.0.entry(key).or_insert((warning.clone(), 0));
        *known = (warning.min(known.0.clone()), known.1 + count);
    }
}
