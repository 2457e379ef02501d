//! Says which construct of the source a recorded node belongs to.

use omprun_format::read::Profile;
use omprun_format::vocabulary::NodeKind;

use super::layout::Layout;
use super::modules::Modules;
use crate::{Construct, ConstructKind, MutexKind, Place, Site, Tree};

pub struct Sites<'a> {
    pub profile: &'a Profile,
    pub modules: &'a Modules,
    pub layout: &'a Layout,
    pub tree: &'a Tree,
}

impl Sites<'_> {
    pub fn construct(&self, node: u32) -> Option<Construct> {
        let region = self.layout.slots[node as usize].region.filter(|region| *region != node);
        Some(Construct { site: self.site(node)?, region: region.and_then(|region| self.site(region)) })
    }

    pub fn site(&self, node: u32) -> Option<Site> {
        let info = &self.profile.nodes[node as usize];
        let parent = &self.profile.nodes[info.parent? as usize];
        let shown = self.tree.location(self.layout.slots[node as usize].user);
        let outlined = |kind| Site { kind, place: shown.place(), address: shown.frame.address };
        let called = |kind| site(kind, shown.place(), parent.address);
        Some(match info.kind {
            NodeKind::Parallel => outlined(ConstructKind::Parallel),
            NodeKind::Teams => outlined(ConstructKind::Teams),
            NodeKind::Task => outlined(ConstructKind::Task),
            NodeKind::BarrierWait if parent.kind.is_construct() => outlined(ConstructKind::ClosingBarrier),
            NodeKind::BarrierWait => called(ConstructKind::Barrier),
            NodeKind::TaskWait => called(ConstructKind::TaskWait),
            NodeKind::MutexWait => called(ConstructKind::Mutex(MutexKind::from_word(info.address)?)),
            NodeKind::Loop => {
                let call = self.place_of_call(info.module, info.address).filter(Place::has_line);
                site(ConstructKind::Loop, call.unwrap_or_else(|| shown.place()), info.address)
            }
            _ => return None,
        })
    }

    pub fn place_of_call(&self, module: Option<u32>, address: u64) -> Option<Place> {
        Some(self.modules.get(module)?.code(address).last()?.location.place())
    }
}

/// A compiler may copy a call, so one that has a line is known by that alone.
pub fn site(kind: ConstructKind, place: Place, address: u64) -> Site {
    Site { kind, address: if place.has_line() { 0 } else { address }, place }
}
