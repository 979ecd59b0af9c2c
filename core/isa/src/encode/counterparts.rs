//! Replacements to suggest for an instruction that was renamed or split between generations.

use crate::{Mnemonic, Processor};

/// Some names, and the statements that take their place. A name may have several rows: the first whose
/// statements exist on the GPU is used.
const ROWS: &[(&[&str], &[&str])] = &[
    (&["s_barrier"], &["s_barrier_signal -1", "s_barrier_wait -1"]),
    (&["s_barrier_signal", "s_barrier_wait"], &["s_barrier"]),
    (&["s_waitcnt_vscnt"], &["s_wait_storecnt"]),
    (&["s_waitcnt_vmcnt"], &["s_wait_loadcnt"]),
    (&["s_wait_storecnt"], &["s_waitcnt_vscnt null, N"]),
    (&["s_wait_loadcnt", "s_wait_storecnt", "s_waitcnt_vmcnt", "s_waitcnt_vscnt"], &["s_waitcnt vmcnt(N)"]),
    (&["s_wait_dscnt", "s_wait_kmcnt"], &["s_waitcnt lgkmcnt(N)"]),
    (&["buffer_gl0_inv", "buffer_gl1_inv"], &["global_inv"]),
    (&["v_add_u32"], &["v_add_nc_u32"]),
    (&["v_sub_u32"], &["v_sub_nc_u32"]),
    (&["v_subrev_u32"], &["v_subrev_nc_u32"]),
    (&["v_add_nc_u32"], &["v_add_u32"]),
    (&["v_sub_nc_u32"], &["v_sub_u32"]),
    (&["v_subrev_nc_u32"], &["v_subrev_u32"]),
    (&["v_addc_co_u32", "v_addc_u32"], &["v_add_co_ci_u32"]),
    (&["v_subb_co_u32", "v_subb_u32"], &["v_sub_co_ci_u32"]),
    (&["v_add_co_ci_u32", "v_addc_u32"], &["v_addc_co_u32"]),
    (&["v_sub_co_ci_u32", "v_subb_u32"], &["v_subb_co_u32"]),
    (&["v_mac_f32"], &["v_fmac_f32"]),
    (&["v_mad_f32"], &["v_fma_f32"]),
];

pub(super) fn counterpart(name: &str, processor: &Processor) -> Option<&'static [&'static str]> {
    let exists = |statement: &&str| mnemonic(statement).is_some_and(|found| found.exists_on(processor));
    let mut rows = ROWS.iter().filter(|(names, _)| names.contains(&name));
    rows.find(|(_, statements)| statements.iter().all(exists)).map(|&(_, statements)| statements)
}

fn mnemonic(statement: &str) -> Option<Mnemonic> {
    Mnemonic::find(statement.split(' ').next()?)
}

#[test]
fn every_row_names_instructions() {
    for statement in ROWS.iter().flat_map(|(names, statements)| names.iter().chain(*statements)) {
        assert!(mnemonic(statement).is_some(), "{statement}");
    }
}
