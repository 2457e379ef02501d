//! Shares a merge among the ranks. The plan goes down a binomial tree, and the parts come up it.
//!
//! A failure travels in place of a plan or a part, so every rank takes the same steps, and rank 0 alone reports it.

use std::io::Write;

use anyhow::{Result, anyhow, bail};
use mpi::Threading;
use mpi::traits::Communicator;
use omprun_cct::merged::{Part, Plan};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::neighbours::Neighbours;
use super::{Merge, Started, finish};

/// Ranks of different builds could take each other's figures for something else.
const BUILD: &str = env!("CARGO_PKG_VERSION");

fn encode<T: Serialize>(message: &Result<T, String>) -> Vec<u8> {
    postcard::to_allocvec(&(BUILD, message)).expect("plans and parts can be written to memory")
}

fn decode<T: DeserializeOwned>(bytes: &[u8], from: i32) -> Result<T, String> {
    match postcard::from_bytes::<(&str, _)>(bytes) {
        Ok((BUILD, message)) => message,
        _ => Err(format!("rank {from} runs another version of ompanalyze. Start the same one on all hosts.")),
    }
}

pub fn run(args: &Merge, out: &mut dyn Write) -> Result<()> {
    let (universe, _) = mpi::initialize_with_threading(Threading::Funneled).expect("MPI is started only here");
    let world = universe.world();
    let (rank, size) = (world.rank(), world.size());
    if size == 1 {
        bail!(
            "MPI sees only this rank of the job, so the launcher belongs to another MPI than ompanalyze was built \
             with. Use that MPI's mpirun, or build ompanalyze again with this one's mpicc in PATH."
        );
    }
    // Each rank heads those that follow it, up to its lowest set bit. So it merges the parts in their order.
    let parent = (rank > 0).then(|| rank & (rank - 1));
    let steps = (0..rank.trailing_zeros().min(30)).map(|bit| rank + (1 << bit));
    let children: Vec<_> = steps.take_while(|child| *child < size).collect();
    let mut neighbours = Neighbours::new(&world, children.iter().copied().chain(parent), args.rank_timeout);

    let (started, plan) = match parent {
        Some(parent) => (None, decode::<Plan>(&neighbours.receive(parent), parent)),
        None => match neighbours.during(|| Started::new(args)) {
            Ok(started) => {
                let plan = started.draft.plan(&started.folder);
                (Some(started), Ok(plan))
            }
            Err(error) => (None, Err(error.to_string())),
        },
    };
    let message = encode(&plan);
    children.iter().rev().for_each(|&child| neighbours.send(child, &message));

    let read = |plan: Plan| Ok(plan.read_share((rank as u32, size as u32), &args.folder.search.options()?, |_| ())?);
    let named = |error: anyhow::Error| format!("rank {rank} failed: {error}");
    let mut sum: Result<Part, String> = neighbours.during(|| read(plan?).map_err(named));
    for child in children {
        let bytes = neighbours.receive(child);
        sum = neighbours.during(|| Ok(sum?.merge(decode(&bytes, child)?)));
    }

    let result = match (parent, started) {
        (Some(parent), _) => {
            let message = neighbours.during(|| encode(&sum));
            neighbours.send(parent, &message);
            // Rank 0 says when it is done. Until then, ranks must notice if it dies.
            neighbours.await_goodbye(parent);
            Ok(None)
        }
        (None, started) => neighbours.during(|| {
            let all = sum.map_err(|message| anyhow!(message))?;
            started.map(|started| finish(started, all)).transpose()
        }),
    };
    neighbours.say_goodbye();
    result?.map_or(Ok(()), |finished| finished.tell(&args.output, out))
}
