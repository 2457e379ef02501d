//! The totals of some files, with the real processes apart from their helpers.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use omprun_format::read::{Damage, Profile};
use omprun_format::record::Account;
use omprun_format::runtime::is_mpi_library;
use omprun_format::vocabulary::{Ending, process_flag};
use serde::{Deserialize, Serialize};

use crate::attribution::Remembered;
use crate::census::Census;
use crate::measurement::is_much;
use crate::{DetailLimits, DetailSize};
use crate::{Error, Measurement, SourceFiles, Warning, base_name};

/// Whether a process is only a helper depends on whether there is a real one, which is known only at the end.
#[derive(Default, Serialize, Deserialize)]
pub struct Sorted {
    /// By [`Relevance`]. The first that has any process is the measurement.
    groups: [Measurement; 5],
    /// For each group's tree.
    #[serde(skip)]
    remembered: [Remembered; 5],
    pub census: Census,
    pub sources: SourceFiles,
    pub unselected: usize,
    pub detail_size: DetailSize,
}

enum Relevance {
    /// Ran OpenMP code, or is a rank of a job.
    Real,
    /// Did other work, as a script's other commands do.
    Plain,
    /// A descendant that was busy, but for a sample or two. Many of them can be much of a run.
    Brief,
    /// Did next to nothing, as a wrapper script or `mpirun` does.
    Minor,
    /// A descendant without a sample.
    Silent,
}

impl Relevance {
    fn of(profile: &Profile) -> Self {
        let in_construct = |account: &Account| profile.nodes[account.node as usize].kind.is_construct();
        let ran_openmp = !profile.regions.is_empty() || profile.accounts.iter().any(in_construct);
        let matters = profile.damage != Damage::default() || profile.ending == Ending::Stopped;
        if ran_openmp || !profile.device_work.is_empty() || matters {
            return Self::Real;
        }
        let samples: f64 = profile.samples.iter().map(|samples| samples.count as f64).sum();
        let cpu: f64 = profile.samples.iter().map(|samples| samples.cpu_ns as f64).sum();
        let busy = crate::ratio(cpu, profile.process.end as f64);
        let negligible = samples <= 2.0 || busy < 0.01 || (busy < 0.05 && samples < 25.0);
        if !negligible && !is_mpi_starter(profile) {
            if is_rank(profile) { Self::Real } else { Self::Plain }
        } else if negligible && busy >= 0.05 && !profile.has(process_flag::LAUNCHED) {
            Self::Brief
        } else if samples > 0.0 || profile.has(process_flag::LAUNCHED) {
            Self::Minor
        } else {
            Self::Silent
        }
    }
}

/// A child inherits its parent's rank, but is not one.
fn is_rank(profile: &Profile) -> bool {
    let calls_mpi = profile.modules.iter().any(|module| is_mpi_library(module.path.as_os_str().as_bytes()));
    profile.rank().is_some() && (calls_mpi || profile.has(process_flag::LAUNCHED | process_flag::LINKS_RUNTIME))
}

/// These are busy only while the job starts, which can be much of a short run, and they may outlive it.
fn is_mpi_starter(profile: &Profile) -> bool {
    const STARTERS: [&str; 9] =
        ["mpirun", "mpiexec", "orterun", "orted", "prterun", "prted", "prte", "hydra_pmi_proxy", "srun"];
    let program = profile.command.first().map_or("", |path| base_name(path));
    // Debian has `mpirun.openmpi` and `mpiexec.hydra`.
    program.split('.').next().is_some_and(|name| STARTERS.contains(&name))
}

impl Sorted {
    pub fn group_of(&mut self, profile: &Profile) -> (&mut Measurement, &mut Remembered) {
        let group = Relevance::of(profile) as usize;
        (&mut self.groups[group], &mut self.remembered[group])
    }

    pub fn leave_out(&mut self, file: &Path, reason: &str) {
        let message = format!("{} is left out: {reason}", file.display());
        let real = &mut self.groups[Relevance::Real as usize];
        real.warnings.add_for_file(Warning::new("unreadable-file", message, ""));
        real.unreadable_files += 1;
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.groups.iter_mut().zip(other.groups).for_each(|(group, more)| group.merge(more));
        self.census.merge(other.census);
        self.sources.merge(other.sources);
        self.unselected += other.unselected;
        self.detail_size += other.detail_size;
        self
    }

    pub fn finish(self, limits: DetailLimits) -> Result<Measurement, Error> {
        let [mut all, mut plain, brief, mut minor, silent] = self.groups;
        if is_much(brief.cpu(), brief.cpu() + plain.cpu() + all.cpu()) { &mut plain } else { &mut minor }.merge(brief);
        if !all.processes.is_empty() {
            plain.count_as_outside_openmp();
        }
        all.merge(plain);
        // Only a launched process knows, and that may be a script.
        let hosts =
            BTreeMap::from_iter(minor.processes.iter().filter(|it| it.is_launched).map(|it| (&it.host, it.host_cpus)));
        all.processes
            .iter_mut()
            .for_each(|it| it.host_cpus = it.host_cpus.max(hosts.get(&it.host).copied().unwrap_or(0)));
        for group in [minor, silent] {
            if all.processes.is_empty() {
                all.merge(group);
            } else {
                all.helper_processes += group.processes.len();
                all.launched.extend(group.launched);
                all.exit_statuses.extend(group.exit_statuses);
                all.note_command(group.first_command);
            }
        }
        if all.processes.is_empty() {
            return Err(match all.warnings.first().filter(|_| self.unselected == 0) {
                Some(warning) => Error::NothingUsable(warning.message.clone()),
                None => Error::NothingSelected,
            });
        }
        all.processes.sort_by(|a, b| (a.rank, a.start_unix_ns, &a.file).cmp(&(b.rank, b.start_unix_ns, &b.file)));
        all.launched.sort_by_key(|it| (it.rank, it.launch, it.end_unix_ns));
        (all.missing_ranks, all.sources) = (self.census.missing(), self.sources);
        all.charge_serial_steps();
        all.keep_only(limits.allow(self.detail_size));
        all.spreads.follow(&all.tree);
        Ok(all)
    }
}
