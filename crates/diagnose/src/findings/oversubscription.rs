//! `oversubscription`: threads that are ready to run, but share too few CPUs.

use omprun_cct::{Place, ratio};

use super::{Candidate, FindingKind, heaviest};
use crate::Crowds;
use crate::gain::Gains;
use crate::units::{counted, duration, percent, seconds};

pub(super) fn candidate(gains: &Gains) -> Option<Candidate> {
    let crowds = Crowds::of(gains.measurement);
    let threads = gains.measurement.processes.iter().flat_map(|it| it.threads.iter().map(move |thread| (it, thread)));
    let crowded: Vec<_> =
        threads.filter_map(|(process, thread)| Some((thread, crowds.around(process, thread)?))).collect();
    let (crowd, _) = heaviest(crowded.iter().map(|(thread, crowd)| (crowd, thread.run_delay)))?;
    let delay: f64 = crowded.iter().map(|(thread, _)| thread.run_delay).sum();
    let runnable = delay + crowded.iter().map(|(thread, _)| thread.cpu).sum::<f64>();
    let cpus = crowd.cpus.len();
    let whose = match crowd.processes {
        1 => String::new(),
        several => format!(" of {several} processes on {}", crowd.host),
    };
    let evidence = format!(
        "{}{whose} may only use {} ({}), so threads wait {} for one, {} of the time that they are ready to run",
        counted(crowd.threads, "thread"),
        counted(cpus.into(), "CPU"),
        crowd.cpus,
        duration(seconds(delay)),
        percent(ratio(delay, runnable)),
    );
    let remedy = match crowd.processes {
        1 => format!(
            "set OMP_NUM_THREADS={cpus}, or allow more CPUs (OMP_PLACES, OMP_PROC_BIND, taskset, the job's binding)"
        ),
        _ => {
            "lower OMP_NUM_THREADS, or give each rank CPUs of its own (mpirun --map-by slot:PE=N, srun --cpus-per-task)"
                .into()
        }
    };
    let (kind, gain_s) = (FindingKind::Oversubscription, gains.wall(delay, gains.threads));
    Some(Candidate { kind, place: Place::default(), gain_s, evidence, remedy, context: Vec::new() })
}
