//! The libraries of a namespace, and the order in which the loader searches them for a symbol.

use core::ffi::CStr;
use core::marker::PhantomData;

use super::Link;
use super::dynamic::Dynamic;
use super::layout::Headers;

const MOST_MEMBERS: usize = 512;

/// An entry in one of the loader's lists, which does not change for as long as this is used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Library<'listed>(usize, PhantomData<&'listed ()>);

/// Runs `work` on the library with this handle while no thread can change the loader's lists, or be in another such
/// call. The handle must be open.
pub unsafe fn with_library(handle: usize, mut work: impl FnMut(Library)) {
    // glibc's handle is the library's entry, and its lock is held during a visit.
    super::find_loaded(|_| {
        work(Library(handle, PhantomData));
        Some(())
    });
}

impl<'listed> Library<'listed> {
    pub fn address(self) -> usize {
        self.0
    }

    fn link(self) -> Link {
        // SAFETY: the entry is in its list.
        unsafe { core::ptr::with_exposed_provenance::<Link>(self.0).read() }
    }

    fn neighbour(address: usize) -> Option<Self> {
        (address != 0).then_some(Self(address, PhantomData))
    }

    pub fn path(self) -> &'listed [u8] {
        // SAFETY: each entry has a name.
        unsafe { CStr::from_ptr(core::ptr::with_exposed_provenance(self.link().name as usize)) }.to_bytes()
    }

    pub fn dynamic(self) -> Dynamic<'listed> {
        // SAFETY: a library is mapped for as long as it is listed.
        unsafe { Dynamic::new(self.link().bias, self.link().dynamic) }
    }

    pub fn headers(self) -> Option<Headers> {
        Headers::of_library(&self.link())
    }

    /// This one, and those that were loaded into its namespace after it.
    pub fn and_later(self) -> impl Iterator<Item = Self> + Clone {
        core::iter::successors(Some(self), |library| Self::neighbour(library.link().next))
    }

    /// This one, and those before it, backwards.
    pub fn and_earlier(self) -> impl Iterator<Item = Self> {
        core::iter::successors(Some(self), |library| Self::neighbour(library.link().previous))
    }

    pub fn first_in_namespace(self) -> Self {
        self.and_earlier().last().unwrap_or(self)
    }

    pub fn last_in_namespace(self) -> Self {
        self.and_later().last().unwrap_or(self)
    }

    /// Whether the loader takes this library for one that is needed by that name.
    pub fn answers_to(self, name: &[u8]) -> bool {
        let is_its_file = self.path().strip_suffix(name).is_some_and(|rest| rest.is_empty() || rest.ends_with(b"/"));
        is_its_file || self.dynamic().soname() == Some(name)
    }
}

/// Libraries, each followed by all that it needs, breadth first.
pub struct Scope<'listed> {
    members: [Option<Library<'listed>>; MOST_MEMBERS],
}

impl<'listed> Scope<'listed> {
    /// A scope with more than [`MOST_MEMBERS`] lacks its end.
    pub fn of(roots: &[Library<'listed>]) -> Self {
        let (mut scope, mut expanded) = (Self { members: [None; MOST_MEMBERS] }, 0);
        for &root in roots {
            let namespace = root.first_in_namespace().and_later();
            scope.add(root);
            while let Some(&Some(member)) = scope.members.get(expanded) {
                for name in member.dynamic().needed() {
                    namespace.clone().find(|library| library.answers_to(name)).inspect(|&it| scope.add(it));
                }
                expanded += 1;
            }
        }
        scope
    }

    fn add(&mut self, library: Library<'listed>) {
        if let Some(slot) = self.members.iter_mut().find(|slot| slot.is_none_or(|member| member == library)) {
            *slot = Some(library);
        }
    }

    pub fn members(&self) -> impl Iterator<Item = Library<'listed>> {
        self.members.iter().map_while(|member| *member)
    }
}
