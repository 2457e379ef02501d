//! The names of MPI's calls.

/// What the bindings add to a name: MPICH's large counts and array descriptors, and the `mpi_f08` module.
const ENDINGS: [&str; 6] = ["_large", "_f08ts", "_f08", "_fts", "_f", "_c"];

/// The call's name in C, for its symbol in any binding or profiling alias: `pmpi_allreduce_f08_` is `MPI_Allreduce`.
/// A user's `mpi_setup` has such a name too, so ask only about code that is known to be MPI's.
pub fn mpi_call_of_symbol(symbol: &str) -> Option<String> {
    let lower = symbol.trim_end_matches("@plt").trim_end_matches('_').to_ascii_lowercase();
    let (prefix, rest) = lower.split_once('_')?;
    let standard = match prefix {
        "mpi" | "pmpi" => "MPI",
        "pmpir" if rest.contains("_f08") => "MPI",
        "mpix" | "pmpix" => "MPIX",
        _ => return None,
    };
    let call = ENDINGS.iter().fold(rest, |call, ending| call.strip_suffix(ending).unwrap_or(call));
    let (first, others) = call.split_at_checked(1)?;
    Some(format!("{standard}_{}{others}", first.to_ascii_uppercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_binding_and_alias_has_the_name_in_c() {
        let symbols = "MPI_Comm_split PMPI_Comm_split MPI_COMM_SPLIT mpi_comm_split_ pmpi_comm_split__ MPI_Comm_split_f \
                       mpi_comm_split_f08_ mpi_comm_split_f08ts_large_ pmpir_comm_split_f08ts_ MPI_Comm_split_c \
                       MPI_Comm_split@plt";
        for symbol in symbols.split(' ') {
            assert_eq!(mpi_call_of_symbol(symbol).as_deref(), Some("MPI_Comm_split"), "{symbol}");
        }
        assert_eq!(mpi_call_of_symbol("PMPI_Comm_c2f").as_deref(), Some("MPI_Comm_c2f"));
        for symbol in ["MPIR_Allreduce", "ompi_request_default_wait", "libmpi.so.40+0x10", "mpi_", "mpi_é"] {
            assert_eq!(mpi_call_of_symbol(symbol), None, "{symbol}");
        }
    }
}
