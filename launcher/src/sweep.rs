//! `--threads`: the counts, and what a run is told of its own.

use std::env;
use std::ffi::OsString;
use std::num::NonZero;
use std::path::Path;
use std::str::FromStr;

use omprun_format::read;
use omprun_format::vocabulary::process_flag;

const MOST_THREADS: u32 = 4096;

/// Rising.
#[derive(Clone, Debug)]
pub struct Counts(Vec<u32>);

impl FromStr for Counts {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let count = |text: &str| match text.trim().parse() {
            Ok(count @ 1..=MOST_THREADS) => Ok(count),
            _ => Err(format!(
                "'{text}' is not a thread count; give whole numbers from 1 to {MOST_THREADS} with commas between them, \
                 such as 1,2,8,32"
            )),
        };
        let mut counts = list.split(',').map(count).collect::<Result<Vec<_>, _>>()?;
        counts.sort_unstable();
        match counts.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => {
                Err(format!("{} is there twice; give each count once, and use --repeat for more runs", pair[0]))
            }
            None => Ok(Self(counts)),
        }
    }
}

impl Counts {
    /// The CPUs are those that this process may use, or as many as its CPU quota keeps busy.
    pub fn here(&self) -> Vec<Count> {
        let cpus = std::thread::available_parallelism().map_or(1, NonZero::get) as u32;
        self.0.iter().map(|&threads| Count { threads, cpus }).collect()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Count {
    pub threads: u32,
    cpus: u32,
}

impl Count {
    pub fn is_predicted(self) -> bool {
        self.threads > self.cpus
    }

    pub fn setting(self) -> String {
        format!("{}:{}", self.threads, self.cpus)
    }

    pub fn openmp_variables(self) -> Vec<(&'static str, OsString)> {
        let users = env::var("OMP_NUM_THREADS").unwrap_or_default();
        let nested_levels = users.find(',').map_or("", |comma| &users[comma..]);
        let mut variables = vec![("OMP_NUM_THREADS", format!("{}{nested_levels}", self.threads).into())];
        if self.is_predicted() {
            // A runtime's own variable overrides the standard one.
            let whole_and_passive = [
                ("OMP_DYNAMIC", "false"),
                ("OMP_WAIT_POLICY", "passive"),
                ("GOMP_SPINCOUNT", "0"),
                ("KMP_BLOCKTIME", "0"),
            ];
            variables.extend(whole_and_passive.map(|(name, value)| (name, value.into())));
        }
        variables
    }

    pub fn description(self) -> String {
        let counted = |number, noun| format!("{number} {noun}{}", if number == 1 { "" } else { "s" });
        let threads = counted(self.threads, "thread");
        if self.is_predicted() { format!("{threads}, predicted from {}", counted(self.cpus, "CPU")) } else { threads }
    }

    /// What to say if the run in this folder had other teams than it was given.
    pub fn complaint(self, folder: &Path) -> Option<String> {
        let profiles = folder.read_dir().ok()?.flatten().filter_map(|entry| read::from_file(&entry.path()).ok());
        let largest_team = |profile: read::Profile| {
            // A region that the program left by `exit` has no record.
            let still_open = profile.has(process_flag::REGION_SEEN).then_some(profile.process.peak_workers + 1);
            profile.regions.iter().map(|region| region.largest_team).max().or(still_open)
        };
        let largest = profiles.filter_map(largest_team).max();
        match largest {
            Some(team) if team == u64::from(self.threads) => None,
            Some(team) => Some(format!(
                "the program sets its own thread count: it was given OMP_NUM_THREADS={}, and its largest team had {team}; \
                 look for omp_set_num_threads, num_threads clauses, OMP_THREAD_LIMIT and its own options",
                self.threads
            )),
            None => {
                Some("no parallel region was seen in this run; 'omprun --doctor' says if it can be measured".into())
            }
        }
    }
}
