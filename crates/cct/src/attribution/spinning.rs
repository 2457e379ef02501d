//! Turns the samples in a team's waiting loops from work into waiting.

use std::cell::LazyCell;

use omprun_format::read::Profile;
use omprun_format::vocabulary::NodeKind;
use omprun_symbols::Spin;
use rustc_hash::FxHashMap;

use super::layout::Layout;
use super::modules::Modules;
use super::users_code;
use crate::marks::MARKS;
use crate::{Activity, Location, Place, Tree};

/// A loop that takes a lock is waiting if at least this share of its samples met another thread there. The rest of them
/// may be on a `pause`, where no address is known.
const CONTENDED: f64 = 0.1;

/// By [`Layout::steps`]: whether the address is known to be in no waiting loop. To ask a binary is to take its lock.
pub type NotSpinning = Vec<bool>;

pub fn mark(layout: &mut Layout, profile: &Profile, modules: &Modules, tree: &mut Tree, known: &mut NotSpinning) {
    let spins = spins(layout, profile, modules, known);
    if spins.is_empty() {
        return;
    }

    // By the caller of the function that tries: its samples, and its meetings.
    let mut attempts = FxHashMap::<Option<u32>, [f64; 2]>::default();
    let samples = profile.samples.iter().map(|it| (it.node, 0, it.count));
    let meetings = profile.meetings.iter().map(|it| (it.node, 1, it.same_bytes));
    for (node, column, count) in
        samples.chain(meetings).filter(|it| spins.get(&(it.0 as usize)).is_some_and(|spin| spin.tries_lock))
    {
        attempts.entry(profile.nodes[node as usize].parent).or_default()[column] += count as f64;
    }

    for (position, node) in profile.nodes.iter().enumerate() {
        let slot = layout.slots[position];
        let is_contended = || attempts.get(&node.parent).is_some_and(|[samples, met]| *met >= CONTENDED * samples);
        let caller = node.parent.map(|parent| layout.slots[parent as usize]);
        let caller = caller.filter(|caller| caller.is_spinning && caller.account == slot.account);
        let (leaf, user) = match (caller, spins.get(&position)) {
            (Some(caller), _) => (caller.leaf, caller.user),
            (None, Some(spin)) if !spin.tries_lock || is_contended() => {
                let Place { file, line, .. } = users_code::place(tree, modules, slot.user, (node.module, spin.test));
                (tree.child(Some(slot.user), Location { file, line, ..MARKS.spin_wait.clone() }), slot.user)
            }
            _ => continue,
        };
        let slot = &mut layout.slots[position];
        (slot.leaf, slot.user, slot.activity, slot.is_spinning) = (leaf, user, Activity::MutexWait, true);
    }
}

/// By recorded node.
fn spins(layout: &Layout, profile: &Profile, modules: &Modules, known: &mut NotSpinning) -> FxHashMap<usize, Spin> {
    let is_call = LazyCell::new(|| {
        let mut is_call = vec![false; profile.nodes.len()];
        profile.nodes.iter().filter_map(|node| node.parent).for_each(|parent| is_call[parent as usize] = true);
        is_call
    });
    let mut spins = FxHashMap::default();
    for (position, step) in layout.steps.iter().map(|step| step.map(|step| step as usize)).enumerate() {
        if step.is_some_and(|step| known.get(step) == Some(&true)) {
            continue;
        }
        let (node, slot) = (&profile.nodes[position], &layout.slots[position]);
        let is_teams_work = slot.activity == Activity::Work && slot.region.is_some();
        let is_frame = matches!(node.kind, NodeKind::Frame | NodeKind::HostFrame);
        let Some(module) = modules.get(node.module).filter(|_| is_teams_work && is_frame) else { continue };
        // A clock in the vDSO is read in a loop that would wait for the kernel, and nearly always runs once.
        if let Some(spin) = module.binary.spin(node.address, is_call[position]).filter(|_| !module.binary.id.is_vdso())
        {
            spins.insert(position, spin);
        } else if let Some(step) = step {
            known.resize(known.len().max(step + 1), false);
            known[step] = true;
        }
    }
    spins
}
