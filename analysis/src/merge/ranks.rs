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
use super::{Batch, Merge};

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

    let mut batch = parent.is_none().then(|| neighbours.during(|| Batch::new(args)).map_err(|error| error.to_string()));
    // A round for each run. The plan comes with whether it is the last.
    loop {
        let (mut started, mut is_last) = (None, true);
        let plan = match (&mut batch, parent) {
            (Some(Ok(batch)), _) => neighbours.during(|| batch.start_next()).map_err(|it| it.to_string()).map(|next| {
                (started, is_last) = (Some(next.0), batch.is_done());
                next.1
            }),
            (Some(Err(failure)), _) => Err(failure.clone()),
            (None, parent) => {
                let parent = parent.expect("only rank 0 has none");
                decode::<(Plan, bool)>(&neighbours.receive(parent), parent).map(|(plan, last)| {
                    is_last = last;
                    plan
                })
            }
        };
        let message = encode(&plan.as_ref().map(|plan| (plan, is_last)).map_err(String::clone));
        children.iter().rev().for_each(|&child| neighbours.send(child, &message));

        let options = || args.input.folder.search.options();
        let read = |plan: Plan| Ok(plan.read_share((rank as u32, size as u32), &options()?, |_| ())?);
        let named = |error: anyhow::Error| format!("rank {rank} failed: {error}");
        let mut sum: Result<Part, String> = neighbours.during(|| read(plan?).map_err(named));
        for &child in &children {
            let bytes = neighbours.receive(child);
            sum = neighbours.during(|| Ok(sum?.merge(decode(&bytes, child)?)));
        }
        if let Some(parent) = parent {
            let message = neighbours.during(move || encode(&sum));
            neighbours.send(parent, &message);
        } else if let Some(Ok(open)) = &mut batch {
            let finish = |all| started.map_or(Ok(()), |started| open.finish(started, all).map_err(|it| it.to_string()));
            if let Err(failure) = neighbours.during(|| sum.and_then(finish)) {
                batch = Some(Err(failure));
            }
        }
        if is_last {
            break;
        }
    }
    // Rank 0 says when it is done. Until then, ranks must notice if it dies.
    parent.into_iter().for_each(|parent| neighbours.await_goodbye(parent));
    let result = batch.map_or(Ok(()), |batch| batch.map_err(|message| anyhow!(message))?.close(out));
    neighbours.say_goodbye();
    result
}
