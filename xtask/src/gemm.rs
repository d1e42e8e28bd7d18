//! Checks the machine code of the matrix multiplies, which no run on the simulator can judge.

use anyhow::{Result, ensure};
use warplift_abi::image::Module;
use warplift_test_support::nvidia;

/// An architecture, its kernel, and what that must have.
const KERNELS: [(&str, &str, &[&str]); 2] = [
    ("sm_80", "gemm_sm80", &["HMMA.16816", "LDGSTS", "LDSM", "STG.E.128"]),
    ("sm_90a", "gemm_sm90", &["HGMMA.64x256x16", "UTMALDG", "UTMASTG", "STSM", "USETMAXREG"]),
];

/// How many of a module's kernels are multiplies for its architecture, once they have passed.
pub fn check(module: &Module) -> Result<usize> {
    let Some((_, name, needed)) = KERNELS.iter().find(|row| row.0 == module.arch) else {
        return Ok(0);
    };
    let entries =
        module.kernels.iter().map(|kernel| &*kernel.entry).filter(|entry| entry.contains(name));
    let entries = Vec::from_iter(entries);
    if entries.is_empty() {
        return Ok(0);
    }
    let cubin = nvidia::ptxas_entries(str::from_utf8(&module.code)?, &module.arch, &entries);
    for entry in &entries {
        let complains =
            |line: &&str| line.contains("Performance Loss") || line.contains("injected");
        let complaint = cubin.log.lines().filter(complains).find(|line| line.contains(entry));
        ensure!(complaint.is_none(), "ptxas says: {}", complaint.unwrap_or_default());
        let opcodes = cubin.opcodes(entry);
        let count = |start: &str| opcodes.iter().filter(|opcode| opcode.starts_with(start)).count();
        for opcode in *needed {
            ensure!(count(opcode) > 0, "`{entry}` has no {opcode}");
        }
        ensure!(count("LDL") + count("STL") == 0, "`{entry}` uses local memory");
        // Serialised, each multiply would have its own wait.
        let waits = count("WARPGROUP.DEPBAR");
        ensure!(2 * waits <= count("HGMMA"), "`{entry}` waits for its multiplies {waits} times");
    }
    Ok(entries.len())
}
