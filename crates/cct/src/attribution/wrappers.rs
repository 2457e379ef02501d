//! Finds the user's own line for a construct that a library or a wrapper opens on their behalf.
//!
//! No library is known by name. A construct is a wrapper's if it is not in the user's code, or if its body's work was
//! handed in: as a lambda or a functor, or as a function that differs from caller to caller.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use omprun_format::read::{NodeInfo, Profile};
use omprun_format::vocabulary::NodeKind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::bundles::{Bundle, Bundles};
use super::layout::Layout;
use super::modules::Modules;
use crate::frame::is_header;
use crate::{Frame, FrameKind, NodeId, Place, Shared, Tree};

/// The least share of a body's time that is in what was handed in. A loop that only consults a lambda is the user's.
const HANDED_IN: f64 = 1.0 / 3.0;

/// The user's places, by the recorded nodes of the regions and tasks that are not there themselves.
pub type OnBehalf = FxHashMap<u32, Place>;

/// What the samples of one construct in one context show.
#[derive(Default)]
struct Body<'a> {
    cpu: f64,
    /// By the outermost lambda or functor that is not the wrapper's own.
    callables: BTreeMap<&'a Shared<Frame>, f64>,
    /// By the function that the body calls.
    callees: BTreeMap<&'a Shared<Frame>, f64>,
}

struct Wrappers<'a> {
    tree: &'a Tree,
    modules: &'a Modules,
}

pub fn on_behalf(profile: &Profile, modules: &Modules, layout: &Layout, tree: &Tree, bundles: &Bundles) -> OnBehalf {
    let wrappers = Wrappers { tree, modules };
    let is_outlined = |node: &u32| {
        matches!(profile.nodes[*node as usize].kind, NodeKind::Parallel | NodeKind::Teams | NodeKind::Task)
    };
    let shown = |node: u32| layout.slots[node as usize].user;
    let mut bodies: BTreeMap<u32, Body> =
        (0..profile.nodes.len() as u32).filter(is_outlined).map(|node| (node, Body::default())).collect();
    for Bundle { slot, cpu, .. } in bundles.all.iter().filter(|it| it.cpu > 0.0) {
        if let Some(body) = bodies.get_mut(&slot.account) {
            wrappers.add_sample(body, &tree.location(shown(slot.account)).frame, slot.user, *cpu);
        }
    }
    let mut callees = FxHashMap::<&Shared<Frame>, FxHashSet<_>>::default();
    for (&node, body) in &bodies {
        let main_callee = body.callees.iter().find(|(_, cpu)| **cpu > (1.0 - HANDED_IN / 2.0) * body.cpu);
        callees.entry(&tree.location(shown(node)).frame).or_default().extend(main_callee.map(|(frame, _)| *frame));
    }
    let calling_pointers = LazyCell::new(|| bodies_that_call_pointers(profile, modules));
    let place = |(node, body): (u32, Body)| {
        let construct = &tree.location(shown(node)).frame;
        let kernel = body.callables.iter().max_by(|a, b| a.1.total_cmp(b.1)).map(|(frame, _)| &***frame);
        let kernel = kernel.filter(|_| body.callables.values().sum::<f64>() >= HANDED_IN * body.cpu);
        let is_wrapper = kernel.is_some()
            || (callees[construct].len() > 1 && calling_pointers.contains(&profile.nodes[node as usize].address))
            || !modules.is_users_frame(construct);
        Some((node, is_wrapper.then(|| wrappers.users_call(shown(node), kernel))??))
    };
    bodies.into_iter().filter_map(place).collect()
}

/// The addresses of the bodies in which one call has led to different functions.
fn bodies_that_call_pointers(profile: &Profile, modules: &Modules) -> FxHashSet<u64> {
    let parent = |node: &NodeInfo| Some(&profile.nodes[node.parent? as usize]);
    let calls = profile.nodes.iter().filter(|node| node.kind == NodeKind::Frame).filter_map(|node| {
        let call = parent(node).filter(|call| call.kind == NodeKind::Frame)?;
        let body = parent(call).filter(|body| body.kind.is_construct())?;
        Some((body.address, call.address, modules.get(node.module)?.code(node.address)[0].location.frame.clone()))
    });
    let mut callees = FxHashMap::default();
    let differs = |(body, call, callee): &(u64, u64, Shared<Frame>)| {
        callees.entry((*body, *call)).or_insert_with(|| callee.clone()) != callee
    };
    calls.filter(differs).map(|(body, ..)| body).collect()
}

impl<'a> Wrappers<'a> {
    fn add_sample(&self, body: &mut Body<'a>, construct: &Shared<Frame>, leaf: NodeId, cpu: f64) {
        let frames = self.tree.ancestry(leaf).map(|node| &self.tree.location(node).frame);
        let functions = frames.take_while(|frame| *frame != construct).filter(|it| it.kind == FrameKind::Function);
        let (mut callable, mut callee) = (None, None);
        for frame in functions {
            callee = Some(frame);
            if is_handed_in(frame, construct) && self.modules.is_users_frame(frame) {
                callable = Some(frame);
            }
        }
        body.cpu += cpu;
        callable.into_iter().for_each(|frame| *body.callables.entry(frame).or_default() += cpu);
        let callee = callee.filter(|frame| self.modules.is_users_frame(frame));
        callee.into_iter().for_each(|frame| *body.callees.entry(frame).or_default() += cpu);
    }

    /// The function in which a lambda is written, if that is among the callers. Otherwise the nearest caller that is
    /// no header's, or that is in one file with the functor.
    fn users_call(&self, construct: NodeId, kernel: Option<&Frame>) -> Option<Place> {
        let wrapper = &self.tree.location(construct).frame;
        let callers = || {
            let above = self.tree.ancestry(construct).map(|node| self.tree.location(node));
            let above = above.skip_while(|at| at.frame.function == wrapper.function);
            above.filter(|at| at.line > 0 && at.frame.kind.is_work() && self.modules.is_users_frame(&at.frame))
        };
        let author = kernel.and_then(lambdas_author);
        let is_foreign = |kernel: &&Frame| namespace(&kernel.function) != namespace(&wrapper.function);
        let kernels_file = kernel.filter(is_foreign).and_then(|kernel| kernel.file.as_ref());
        let caller = callers().find(|at| Some(at.frame.function.as_str()) == author).or_else(|| {
            callers().find(|at| at.file.as_ref().is_some_and(|file| !is_header(file) || Some(file) == kernels_file))
        });
        caller.map(|at| at.place())
    }
}

fn lambdas_author(function: &Frame) -> Option<&str> {
    // Searching for one character is much quicker, and most names have none.
    let name = Some(&function.function).filter(|name| name.contains('{'))?;
    name.rsplit_once("::{lambda").filter(|(_, rest)| !rest.contains("::")).map(|(author, _)| author)
}

/// Only a template or a type-erasing wrapper can run what its author has never seen.
fn is_handed_in(function: &Frame, construct: &Frame) -> bool {
    match lambdas_author(function) {
        Some(author) => !construct.function.starts_with(author) && !author.starts_with(&construct.function),
        None => {
            construct.function.contains('<')
                && function.file != construct.file
                && (function.function.ends_with("::operator()") || function.function.ends_with("::operator()<...>"))
        }
    }
}

fn namespace(function: &str) -> &str {
    function.split("::").next().unwrap_or(function)
}
