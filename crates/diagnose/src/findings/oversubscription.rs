//! `oversubscription`: threads that are ready to run, but share too few CPUs.

use omprun_cct::Place;

use super::{Candidate, FindingKind};
use crate::Crowds;
use crate::gain::Gains;
use crate::preemption::Delays;
use crate::units::{counted, duration, percent, seconds};

pub(super) fn candidate(gains: &Gains) -> Option<Candidate> {
    let crowds = Crowds::of(gains.measurement);
    let delays = Delays::of(gains.measurement, &crowds);
    let (crowd, delay) = (delays.worst?, delays.by_crowding);
    let cpus = crowd.cpus.len();
    let whose = match crowd.processes {
        1 => String::new(),
        several => format!(" of {several} processes on {}", crowd.host),
    };
    let evidence = format!(
        "{}{whose} may only use {} {}, so threads wait {} for a CPU, {} of the time that they are ready to run",
        counted(crowd.threads, "thread"),
        if cpus == 1 { "CPU" } else { "CPUs" },
        crowd.cpus,
        duration(seconds(delay)),
        percent(delays.share(delay)),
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
