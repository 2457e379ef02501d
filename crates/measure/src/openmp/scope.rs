//! The tasks that a thread is inside, implicit or explicit.

use core::ops::{Deref, DerefMut};

use super::context::Hint;
use super::{Account, State};
use crate::clock;
use crate::containers::Stack;
use crate::path::Boundary;
use crate::store::Tally;

const MAX_OUTER_SCOPES: usize = 8192;

#[derive(Clone, Copy)]
pub struct Scope {
    pub home: &'static Account,
    pub boundary: Boundary,
    /// The account and state to go on with when a nested scope ends: `home`, or a wait.
    pub(super) resume: (&'static Account, State),
    /// The adapter's name for an explicit task; 0 for other scopes.
    pub(super) task: usize,
    /// The time so far with `home` open.
    pub(super) own_time: u64,
    /// What the adapter has heard of the tasks that this scope is creating.
    pub hint: Hint,
}

impl Scope {
    #[inline(always)]
    pub(super) fn new(home: &'static Account, boundary: Boundary, task: usize) -> Self {
        Self { home, boundary, resume: (home, State::Working), task, own_time: 0, hint: Hint::default() }
    }

    /// For a task or a target construct that has finished.
    #[inline(always)]
    pub(super) fn count_instance(&self) {
        let account = self.home.record;
        account.count.add(clock::one_unless_paused());
        account.squares.add_square(self.own_time);
        account.longest.raise_to(self.own_time);
    }
}

/// A stack that is never empty, and stands for its innermost scope. Scopes stay in place, since copying one that was
/// just written stalls the processor.
pub struct Scopes(Stack<Scope>);

impl Scopes {
    pub(super) fn new(root: Scope) -> Option<Self> {
        let mut all = Stack::new(1 + MAX_OUTER_SCOPES)?;
        all.push(root);
        Some(Self(all))
    }

    /// The scopes around the innermost one, from the root on.
    #[inline(always)]
    pub(super) fn outer(&self) -> &[Scope] {
        self.0.split_last().map_or(&[], |(_, outer)| outer)
    }

    #[inline(always)]
    pub(super) fn is_full(&self) -> bool {
        self.0.is_full()
    }

    #[inline(always)]
    pub(super) fn push(&mut self, scope: Scope) {
        self.0.push(scope);
    }

    /// Goes back to the scope that has `height` others around it.
    #[inline(always)]
    pub(super) fn cut(&mut self, height: usize) {
        self.0.truncate(height.saturating_add(1));
    }
}

impl Deref for Scopes {
    type Target = Scope;

    #[inline(always)]
    fn deref(&self) -> &Scope {
        // SAFETY: the root is never removed.
        unsafe { self.0.last().unwrap_unchecked() }
    }
}

impl DerefMut for Scopes {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Scope {
        // SAFETY: the root is never removed.
        unsafe { self.0.last_mut().unwrap_unchecked() }
    }
}
