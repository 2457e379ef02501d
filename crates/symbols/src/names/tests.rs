//! Names as strings. The suite does not run Flang, Intel's compilers or older Clangs, so theirs are tested only here.

use super::*;

fn assert_short(language: Language, cases: &[(&str, &str)]) {
    for (symbol, expected) in cases {
        let frame = frame(symbol, language);
        assert_eq!((frame.function.as_str(), frame.outlined), (*expected, None), "{symbol}");
    }
}

#[test]
fn cpp_names_lose_parameters_and_template_arguments() {
    assert_short(
        Language::Unknown,
        &[
            ("_ZNSt6vectorIdSaIdEE9push_backERKd", "std::vector<...>::push_back"),
            ("_Z5applyIZ5solveiEUliE_EvT_", "apply<...>"),
            ("_ZZ5solveiENKUliE0_clEi", "solve::{lambda#2}"),
            ("_ZZ5solveiENK3$_1clIiEEDaT_", "solve::{lambda#2}"),
            ("_ZZZ5solveiENK3$_0clEiENKUlvE_clEv", "solve::{lambda#1}::{lambda#1}"),
            ("_ZZ3runIiEPKcT_ENKUlvE_clEv", "run<...>::{lambda#1}"),
            ("_ZZNK4Grid4stepEvENKUliE_clEi", "Grid::step::{lambda#1}"),
            ("_ZZNK4GridclEvENKUliE_clEi", "Grid::operator()::{lambda#1}"),
            ("_ZN12_GLOBAL__N_14anonEi", "anon"),
            ("_ZN2ns3BoxIiED2Ev", "ns::Box<...>::~Box"),
            ("_ZN2ns3BoxIiEltIiEEbT_", "ns::Box<...>::operator< <...>"),
            ("_ZN1AgtIiEEbT_", "A::operator><...>"),
            ("_ZN1AlsEi", "A::operator<<"),
            ("_ZN1AixEi", "A::operator[]"),
            ("_ZN1AptEv", "A::operator->"),
            ("_ZN1AcvmEv", "A::operator unsigned long"),
            ("_ZNSdC1Ev", "std::basic_iostream<...>::basic_iostream"),
            ("_Znam", "operator new[]"),
            ("_Z4nameB5cxx11v", "name"),
            ("_Z9operatorsv", "operators"),
            ("_Z1fILb1EEvP1AIXgtT_Li2EEE", "f<...>"),
            ("_ZThn8_N4Grid4stepEv", "Grid::step"),
            ("_Znot_mangled", "_Znot_mangled"),
        ],
    );
    assert_eq!(frame("_ZN2nsL2stEd.isra.0", Language::Unknown).full_name, "ns::st(double)");
}

#[test]
fn clones_go_by_the_original_name() {
    for suffix in [".constprop.0", ".isra.0", ".part.0.cold", ".cold", ".cold.1", ".lto_priv.0", ".llvm.123"] {
        for symbol in ["solve", "_Z5solvei"] {
            assert_short(Language::Unknown, &[(&format!("{symbol}{suffix}"), "solve")]);
        }
    }
    assert_short(Language::Unknown, &[("solve.avx2.0", "solve.avx2"), ("part", "part")]);
}

#[test]
fn fortran_names_of_three_compilers() {
    assert_short(
        Language::Unknown,
        &[
            ("__solver_MOD_sweep", "solver::sweep"),
            ("inner.0", "inner"),
            ("_QMsolverPsweep", "solver::sweep"),
            ("_QMsolverSimplPsweep", "solver::sweep"),
            ("_QMsolverSimplSdeepFsweepPinner", "solver::sweep::inner"),
            ("__solver.impl_MOD_sweep.isra.0", "solver::sweep"),
            ("solver.impl_mp_sweep_", "solver::sweep"),
            ("master.0.legacy_.constprop.0", "legacy_"),
            ("master.1", "master"),
            ("_QMsolverFsweepPinner", "solver::sweep::inner"),
            ("_QFsweepPinner", "sweep::inner"),
            ("_QFPinner", "inner"),
            ("_QQmain", "MAIN"),
            ("MAIN__", "MAIN"),
            ("solver_mp_sweep_", "solver::sweep"),
            ("sweep_IP_inner_", "sweep::inner"),
            ("dgemm_", "dgemm_"),
            ("__gmp_mp_set", "__gmp_mp_set"),
        ],
    );
    assert_short(Language::Fortran, &[("dgemm_", "dgemm")]);
    assert_short(Language::Flat, &[("set_mp_size_", "set_mp_size_")]);
}

#[test]
fn cython_names() {
    assert_short(
        Language::Flat,
        &[
            ("__pyx_f_4mesh_6smooth_relax", "smooth.relax"),
            ("__pyx_f_4mesh_4heat_step.isra.0", "heat.step"),
            ("__pyx_pf_4mesh_4_fit__predict", "_fit._predict"),
            ("__pyx_pf_4heat_step", "heat.step"),
            ("__pyx_pf_4mesh_5_heat_step", "_heat.step"),
            ("__pyx_pf_4mesh_6smooth_4Grid_relax", "Grid.relax"),
            ("__pyx_pf_4mesh_6smooth_4Grid_12relax", "Grid.relax"),
            ("__pyx_pf_4mesh_6smooth_4Grid_4find_node", "Grid.find_node"),
            ("__pyx_pw_4mesh_6smooth_4Grid_5first_node", "Grid.first_node"),
            ("__pyx_pw_4mesh_4heat_1step", "heat.step"),
            ("__pyx_pf_4mesh_4Grid_4size___get__", "Grid.size.__get__"),
            ("__pyx_pf_4mesh_4Grid_2__init__", "Grid.__init__"),
            ("__pyx_fuse_0_1__pyx_pw_4mesh_4Grid_23relax", "Grid.relax"),
            ("_ZL21__pyx_pf_4heat_2solveP7_object", "heat.solve"),
            ("__pyx_memoryview_copy", "__pyx_memoryview_copy"),
            ("__pyx_f_99short_", "__pyx_f_99short_"),
        ],
    );
    let body = frame("__pyx_pf_4mesh_6smooth_4Grid_2relax._omp_fn.1", Language::Flat);
    assert_eq!(body.full_name, "mesh.smooth.Grid.relax._omp_fn.1");
    assert_eq!(body.outlined.unwrap().parent.unwrap(), "Grid.relax");
}

#[test]
fn rust_names() {
    assert_short(
        Language::Unknown,
        &[
            ("_ZN4heat5solve17h0123456789abcdefE.llvm.123", "heat::solve"),
            ("_ZN4heat5solve28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE", "heat::solve::{closure}"),
            ("_ZN41_$LT$a..part..B$LT$T$GT$$u20$as$u20$C$GT$3run17h0123456789abcdefE", "a::part::B<...>::run"),
            ("_RINvCs1234_4heat5solvedE", "heat::solve<...>"),
        ],
    );
}

#[test]
fn outlined_bodies_and_their_parents() {
    for (symbol, function, parent) in [
        ("solve._omp_fn.0", "solve._omp_fn.0", Some("solve")),
        ("solve._omp_cpyfn.2", "solve._omp_cpyfn.2", Some("solve")),
        ("_ZN4Grid4stepEv._omp_fn.1.cold", "Grid::step._omp_fn.1", Some("Grid::step")),
        ("solve.constprop.0._omp_fn.3.lto_priv.0", "solve._omp_fn.3", Some("solve")),
        ("__solver_MOD_sweep._omp_fn.0", "solver::sweep._omp_fn.0", Some("solver::sweep")),
        ("inner.0._omp_fn.0", "inner._omp_fn.0", Some("inner")),
        ("_Z5solvei.omp_outlined_debug__.3", "solve.omp_outlined_debug__.3", Some("solve")),
        ("f.omp_outlined.omp.reduction.reduction_func", "f.omp_outlined.omp.reduction.reduction_func", Some("f")),
        (".omp_outlined..3", ".omp_outlined..3", None),
        (".omp_task_entry.", ".omp_task_entry.", None),
        (".omp_task_privates_map..4", ".omp_task_privates_map..4", None),
        (".omp.reduction.reduction_func", ".omp.reduction.reduction_func", None),
        ("__omp_offloading_fd01_1a2b__Z9run_loopsv_l70", "run_loops_l70", Some("run_loops")),
        ("_QMsolverPsweep..omp_par.1", "solver::sweep..omp_par.1", Some("solver::sweep")),
        ("solver_mp_sweep_.DIR.OMP.PARALLEL.2", "solver::sweep.DIR.OMP.PARALLEL.2", Some("solver::sweep")),
        ("main.extracted.7", "main.extracted.7", Some("main")),
    ] {
        let frame = frame(symbol, Language::Unknown);
        assert_eq!(frame.function, function);
        assert_eq!(frame.outlined, Some(Outlined { parent: parent.map(str::to_owned) }), "{symbol}");
    }
}

#[test]
fn runtime_symbols() {
    for symbol in [
        "__kmpc_fork_call",
        "GOMP_parallel",
        "gomp_thread_start",
        "ompt_start_tool",
        "_ZL19__kmp_launch_workerPv",
        "_ZN11kmp_flag_64ILb0ELb1EE4waitEP8kmp_infoiPv",
        "_ZN17_INTERNAL1ebb327819__kmp_launch_workerEPv",
    ] {
        assert!(is_runtime_symbol(symbol), "{symbol}");
    }
    for symbol in ["main", "KMPSearch", "_Z5solveP8kmp_info", "kmp_search._omp_fn.0", ""] {
        assert!(!is_runtime_symbol(symbol), "{symbol}");
    }
}

#[test]
fn a_name_that_doubles_at_each_step_is_left_mangled() {
    let digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    let steps: String = digits.chars().map(|digit| format!("S_IS{digit}_S{digit}_E")).collect();
    let symbol = format!("_Z1f1AIiiE{steps}");
    assert_eq!(frame(&symbol, Language::Unknown).full_name, symbol);
}
