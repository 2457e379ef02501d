//! The budget file.

use std::collections::BTreeSet;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, de};

use crate::{CountKind, Error};

const DEFAULT_THRESHOLD: f64 = 0.05;
const DEFAULT_FALSE_ALARM_RATE: f64 = 0.01;

/// Written as `5`, `2.5` or `"5%"`, and held as a fraction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Percent(pub f64);

impl FromStr for Percent {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.trim().trim_end_matches('%').trim_end().parse().ok();
        let percent = number.filter(|number: &f64| (0.0..=100.0).contains(number)).map(|it| Self(it / 100.0));
        percent.ok_or_else(|| format!("{text} is not a percentage from 0 to 100, such as 5 or 2.5"))
    }
}

impl<'de> Deserialize<'de> for Percent {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a percentage, such as 5 or 2.5")]
        enum Written {
            Number(f64),
            Text(String),
        }
        let text = match Written::deserialize(deserializer)? {
            Written::Number(number) => number.to_string(),
            Written::Text(text) => text,
        };
        text.parse().map_err(de::Error::custom)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budgets {
    #[serde(rename = "threshold_percent")]
    pub threshold: Option<Percent>,
    false_alarm_percent: Option<Percent>,
    pub normalize: bool,
    pub exact_counts: Vec<CountKind>,
    pub(crate) ignore: Vec<String>,
    #[serde(rename = "min_parallel_efficiency_percent")]
    pub(crate) min_efficiency: Option<Percent>,
    #[serde(rename = "function")]
    pub(crate) functions: Vec<FunctionBudget>,
    #[serde(rename = "region")]
    pub(crate) regions: Vec<RegionBudget>,
    /// How often the runs may be judged again, after more have been added. All looks share the false alarm rate.
    #[serde(skip)]
    pub further_looks: usize,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FunctionBudget {
    pub name: String,
    pub max_share_percent: Option<Percent>,
    threshold_percent: Option<Percent>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RegionBudget {
    /// Its function, or `file:line`.
    pub name: String,
    pub max_share_percent: Percent,
}

impl Budgets {
    pub fn read(text: &str) -> Result<Self, Error> {
        if text.trim().is_empty() {
            return Err(Error::BadBudgets("the file is empty. Add a budget, or leave out --budgets.".into()));
        }
        let mut budgets: Self = toml::from_str(text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            let number = before.matches('\n').count();
            let line = text.lines().nth(number).unwrap_or_default().trim();
            let cause = match line.chars().find(|it| it.is_whitespace() && !it.is_ascii()) {
                Some(space) => {
                    format!("it has a special space, U+{:04X}. Type a plain one in its place.", space as u32)
                }
                None => error.message().trim_end().to_owned(),
            };
            Error::BadBudgets(format!("line {}, `{line}`: {cause}", number + 1))
        })?;
        let functions = budgets.functions.iter_mut().map(|function| &mut function.name);
        let regions = budgets.regions.iter_mut().map(|region| &mut region.name);
        functions.chain(regions).chain(&mut budgets.ignore).for_each(|name| *name = name.trim().to_owned());
        budgets.mistake().map_or(Ok(budgets), |mistake| Err(Error::BadBudgets(mistake)))
    }

    fn mistake(&self) -> Option<String> {
        if let Some(Percent(share)) = self.min_efficiency.filter(|it| it.0 > 0.0 && it.0 <= 0.01) {
            let meant = share * 1e4;
            return Some(format!(
                "min_parallel_efficiency_percent is a percentage: for {meant:.0}%, write {meant:.0}."
            ));
        }
        if !(1e-6..=0.25).contains(&self.false_alarm_rate()) {
            return Some("false_alarm_percent must be from 0.0001 to 25.".into());
        }
        let mut seen = BTreeSet::new();
        self.functions.iter().find_map(|FunctionBudget { name, max_share_percent, threshold_percent }| {
            if max_share_percent.or(*threshold_percent).is_none() {
                return Some(format!(
                    "the function {name} has no budget. Give it max_share_percent or threshold_percent."
                ));
            }
            (!seen.insert(name)).then(|| format!("the function {name} has two budgets. Merge them."))
        })
    }

    pub(crate) fn threshold(&self) -> f64 {
        self.threshold.map_or(DEFAULT_THRESHOLD, |percent| percent.0)
    }

    pub(crate) fn threshold_of(&self, function: &str) -> Option<f64> {
        Some(self.functions.iter().find(|budget| budget.name == function)?.threshold_percent?.0)
    }

    pub(crate) fn false_alarm_rate(&self) -> f64 {
        self.false_alarm_percent.map_or(DEFAULT_FALSE_ALARM_RATE, |percent| percent.0)
    }

    pub(crate) fn risk_of_a_look(&self) -> f64 {
        self.false_alarm_rate() / (1 + self.further_looks) as f64
    }

    pub(crate) fn check_function_names(&self, known: &BTreeSet<&str>) -> Result<(), Error> {
        let mut names = self.functions.iter().map(|function| &function.name).chain(&self.ignore);
        match names.find(|name| !known.contains(name.as_str())) {
            Some(name) => Err(no_match("function", name, known.iter().copied(), "flat --threshold 0")),
            None => Ok(()),
        }
    }
}

pub(crate) fn no_match<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>, listing: &str) -> Error {
    const ALIKE: f64 = 0.8;
    let likeness = |other: &str| if other.ends_with(&format!("::{name}")) { 1.0 } else { strsim::jaro(name, other) };
    let nearest = known.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).filter(|it| likeness(it) >= ALIKE);
    let guess = nearest.map(|nearest| format!(" Did you mean {nearest}?")).unwrap_or_default();
    Error::BadBudgets(format!("\"{name}\" matches no {what} in these runs.{guess} `ompanalyze {listing}` lists them."))
}
