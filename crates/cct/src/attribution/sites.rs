//! Says which construct of the source a recorded node belongs to.

use omprun_format::read::Profile;
use omprun_format::vocabulary::{NodeKind, process_flag};

use super::bundles::Bundles;
use super::layout::Layout;
use super::modules::Modules;
use super::wrappers::OnBehalf;
use crate::{Construct, ConstructKind, Location, Loops, MutexKind, NodeId, Place, Site, Tree};

pub struct Sites<'a> {
    pub profile: &'a Profile,
    pub modules: &'a Modules,
    pub layout: &'a Layout,
    pub tree: &'a Tree,
    pub bundles: &'a Bundles,
    pub loops: &'a Loops,
    pub on_behalf: OnBehalf,
}

impl Sites<'_> {
    /// With the place where it is written, if its site is another.
    pub fn construct(&self, node: u32) -> Option<(Construct, Option<Place>)> {
        let region = self.layout.slots[node as usize].region.filter(|region| *region != node);
        let (written, site) = (self.as_written(node)?.place, self.site(node)?);
        let written_at = (written != site.place).then_some(written);
        Some((Construct { site, region: region.and_then(|region| self.site(region)) }, written_at))
    }

    pub fn site(&self, node: u32) -> Option<Site> {
        let written = self.as_written(node)?;
        let place = match self.on_behalf.get(&node) {
            Some(place) => place.clone(),
            None => self.users_place(self.layout.slots[node as usize].region, written.place.clone()),
        };
        Some(Site { place, ..written })
    }

    /// What a wrapper does in its region is at that region's site. The user's kernel keeps its own lines.
    pub fn users_place(&self, region: Option<u32>, place: Place) -> Place {
        let Some((region, site)) = region.and_then(|it| Some((it, self.on_behalf.get(&it)?))) else { return place };
        let wrapper = &self.tree.location(self.layout.slots[region as usize].user).frame;
        let is_kernels = place.function != wrapper.function && (place.file == site.file || !is_in_header(&place));
        if is_kernels && place.has_line() { place } else { site.clone() }
    }

    pub fn written_loop(&self, node: u32) -> Option<Site> {
        self.as_written(node).filter(|site| site.kind == ConstructKind::Loop)
    }

    fn as_written(&self, node: u32) -> Option<Site> {
        let info = &self.profile.nodes[node as usize];
        let parent = &self.profile.nodes[info.parent? as usize];
        let slot = &self.layout.slots[node as usize];
        let shown = self.tree.location(slot.user);
        let outlined = |kind| Site { kind, place: shown.place(), address: shown.frame.address };
        let called = |kind| site(kind, self.outside_libraries(slot.user).place(), parent.address);
        Some(match info.kind {
            NodeKind::Parallel => outlined(ConstructKind::Parallel),
            NodeKind::Teams => outlined(ConstructKind::Teams),
            NodeKind::Task => outlined(ConstructKind::Task),
            NodeKind::BarrierWait if parent.kind.is_construct() => outlined(ConstructKind::ClosingBarrier),
            // GCC gives the call the line of whatever came before it, and so several of them one line.
            NodeKind::BarrierWait if self.is_gccs(slot.region) => {
                let place = outside_headers(self.tree.stack_frame(slot.user).map(|node| self.tree.location(node)))?;
                Site { kind: ConstructKind::Barrier, place, address: parent.address }
            }
            NodeKind::BarrierWait => called(ConstructKind::Barrier),
            NodeKind::TaskWait => called(ConstructKind::TaskWait),
            // A library, or the C++ library's wrappers, may take such a lock on the user's behalf.
            NodeKind::MutexWait if MutexKind::from_word(info.address)?.is_pthreads() => {
                let mut callers = self.tree.ancestry(slot.user).map(|node| self.tree.location(node));
                let users = callers.find(|at| at.frame.kind.is_construct() || self.modules.is_users_frame(&at.frame));
                let kind = ConstructKind::Mutex(MutexKind::from_word(info.address)?);
                site(kind, users.unwrap_or(shown).place(), parent.address)
            }
            NodeKind::MutexWait => called(ConstructKind::Mutex(MutexKind::from_word(info.address)?)),
            NodeKind::Loop => {
                let call = match self.is_gccs(slot.region) {
                    true => outside_headers(
                        self.modules.get(info.module)?.code(info.address).iter().rev().map(|it| &it.location),
                    ),
                    false => self.place_of_call(info.module, info.address),
                };
                site(ConstructKind::Loop, call.filter(Place::has_line).unwrap_or_else(|| shown.place()), info.address)
            }
            _ => return None,
        })
    }

    /// Whether GCC compiled the region, which then calls no runtime function for a static loop.
    pub fn is_gccs(&self, region: Option<u32>) -> bool {
        let info = region.map(|region| &self.profile.nodes[region as usize]).filter(|info| info.address != 0);
        let body = info.and_then(|info| Some(self.modules.get(info.module)?.body(info.address)));
        match body.filter(|body| body[0].is_outlined) {
            Some(body) => body[0].is_gcc_body,
            None => self.profile.has(process_flag::GOMP_ACTIVE),
        }
    }

    /// From the node up to just below the region.
    pub fn below(&self, region: u32, node: NodeId) -> impl Iterator<Item = NodeId> {
        let region = &self.tree.location(self.layout.slots[region as usize].user).frame;
        self.tree.ancestry(node).take_while(move |&node| self.tree.location(node).frame != *region)
    }

    fn outside_libraries(&self, node: NodeId) -> &Location {
        let mut inlined = self.tree.stack_frame(node).map(|node| self.tree.location(node));
        inlined.find(|at| self.modules.is_users_frame(&at.frame)).unwrap_or(self.tree.location(node))
    }

    /// Outside any library's function that was inlined there.
    pub fn place_of_call(&self, module: Option<u32>, address: u64) -> Option<Place> {
        let chain = self.modules.get(module)?.code(address);
        let users = chain.iter().rfind(|symbol| self.modules.is_users_frame(&symbol.location.frame));
        Some(users.or(chain.last())?.location.place())
    }
}

fn is_in_header(place: &Place) -> bool {
    crate::frame::is_header(place.path())
}

/// The innermost place of an inline chain that is in the file of the function which was really called.
fn outside_headers<'a>(chain: impl Iterator<Item = &'a Location>) -> Option<Place> {
    let chain = Vec::from_iter(chain);
    let called = chain.last()?;
    let own = chain.iter().find(|at| at.file == called.frame.file && at.line > 0);
    Some(own.map_or_else(|| called.frame.place(), |at| at.place()))
}

/// A compiler may copy a call, so one that has a line is known by that alone.
pub fn site(kind: ConstructKind, place: Place, address: u64) -> Site {
    Site { kind, address: if place.has_line() { 0 } else { address }, place }
}
