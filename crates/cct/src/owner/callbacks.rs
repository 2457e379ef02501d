//! Where a path that has entered MPI is the user's again: in a reduction's operator, or an error handler.

use crate::{Frame, NodeId, Owner, Tree};

/// For a function that looks like the user's, called inside MPI from `caller`. The layers below an MPI that was built
/// with debug information look the same, so it must be in a module that the path had come through before MPI. Nothing
/// tells a callback from MPI that is linked into that same module.
pub(crate) fn is_callback(tree: &Tree, caller: NodeId, function: &Frame) -> bool {
    let path = Vec::from_iter(tree.ancestry(caller).map(|node| &*tree.location(node).frame));
    let Some(entered) = path.iter().rposition(|frame| Owner::is_mpi(frame)) else { return false };
    path[entered].module != function.module && path[entered..].iter().any(|frame| frame.module == function.module)
}
