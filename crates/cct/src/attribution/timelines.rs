//! Puts each account's time on its thread's timeline, so that a range of the whole run has the tree's costs.
//!
//! What the tree gives to an account's samples goes to the timed ones. The rest, which is mostly time off the CPU, goes
//! to the account's spans, as far as their samples leave room.

use std::collections::BTreeMap;

use omprun_format::read::Profile;
use rustc_hash::FxHashMap;

use super::layout::{Layout, Slot};
use super::time::{Spent, Times};
use crate::timeline::{AccountTime, Operation, Placed, Span, ThreadEvents, TimedSample};
use crate::{Activity, DeviceId, DeviceUse, ThreadState, Tree, ratio};

/// A thread, and the recorded node of one of its accounts.
type AccountId = (usize, u32);

pub fn add(profile: &Profile, layout: &Layout, tree: &mut Tree, times: &mut Times) {
    let account = |thread: u64, node: u64| (thread as usize, layout.slots[node as usize].account);
    let spent: FxHashMap<AccountId, &Spent> = times.spent.iter().map(|it| ((it.thread, it.node), it)).collect();

    let mut cpu = FxHashMap::<AccountId, f64>::default();
    for record in &profile.timed_samples {
        *cpu.entry(account(record.thread, record.node)).or_default() += record.cpu_ns as f64;
    }
    for record in &profile.timed_samples {
        let id = account(record.thread, record.node);
        let wall = spent.get(&id).map_or(0.0, |spent| spent.sampled * ratio(record.cpu_ns as f64, cpu[&id]));
        let Slot { leaf: node, activity, .. } = layout.slots[record.node as usize];
        let sample = TimedSample { time: record.time, node, cpu: record.cpu_ns, wall: wall.round() as u64, activity };
        times.threads[id.0].details.timed_samples.push(sample);
    }

    let mut room = FxHashMap::<AccountId, f64>::default();
    let mut spans = Vec::with_capacity(profile.spans.len());
    for record in &profile.spans {
        let (id, slot) = (account(record.thread, record.node), &layout.slots[record.node as usize]);
        let span = Span::recorded(*record, slot.leaf, slot.activity.state());
        *room.entry(id).or_default() += unsampled_in(&span, &times.threads[id.0].details.timed_samples);
        spans.push((id, slot, span));
    }
    for (id, slot, mut span) in spans {
        if let Some(spent) = spent.get(&id).filter(|_| span.state == ThreadState::Working) {
            let rest = spent.time.total() - spent.sampled;
            span.rest_share = ratio(rest, room[&id]).min(1.0);
            if spent.time[Activity::OffCpu] > rest / 2.0 {
                span.rest_node = slot.off_cpu_leaf(tree);
            }
        }
        times.threads[id.0].details.spans.push(span);
    }
    add_accounts(profile, layout, times);
}

fn add_accounts(profile: &Profile, layout: &Layout, times: &mut Times) {
    for spent in &times.spent {
        let Slot { leaf: node, activity, .. } = layout.slots[spent.node as usize];
        let state = ThreadState::at(profile.nodes[spent.node as usize].kind);
        let details = &mut times.threads[spent.thread].details;
        details.accounts.extend((!details.spans.is_empty()).then_some(AccountTime {
            node,
            state,
            activity,
            time: spent.time,
        }));
    }
}

pub fn add_events(profile: &Profile, layout: &Layout, times: &mut Times, devices: &mut BTreeMap<DeviceId, DeviceUse>) {
    let place = |node: u32| {
        let slot = &layout.slots[node as usize];
        let awaits_device = slot.activity == Activity::DeviceWait;
        let state = if awaits_device { ThreadState::AwaitingDevice } else { slot.activity.state() };
        Placed { leaf: slot.leaf, construct: slot.user, state }
    };
    for (thread, log) in times.threads.iter_mut().zip(&profile.timeline.threads) {
        thread.details.events = ThreadEvents::new(log, place);
    }
    for (&stream, events) in &profile.timeline.streams {
        let Some(device) = DeviceId::at(stream).and_then(|id| devices.get_mut(&id)) else { continue };
        let leaf = |node: u32| layout.slots[node as usize].leaf;
        let operations =
            events.iter().map(|it| Operation { start: it.start, end: it.end, node: leaf(it.node), bytes: it.bytes });
        device.stream_operations.insert((stream >> 32) as u32, operations.collect());
        device.operations_summed_from = profile.summed.map(|summed| summed.from);
    }
}

fn unsampled_in(span: &Span, samples: &[TimedSample]) -> f64 {
    let [first, end] = [span.start, span.end].map(|time| samples.partition_point(|sample| sample.time < time));
    let sampled: f64 = samples[first..end].iter().map(|sample| sample.wall as f64).sum();
    (span.length() as f64 - sampled).max(0.0)
}
