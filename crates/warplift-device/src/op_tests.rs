//! Passes every row of the operation tables through the compiler and `ptxas`, at its least
//! architecture.

extern crate std;

use std::collections::BTreeMap;
use std::string::String;
use std::vec::Vec;
use std::{format, println};

use warplift_abi::descriptor::Operand;
use warplift_test_support::{Project, nvidia};

/// What `row!` records.
pub struct Row {
    pub kind: &'static str,
    pub least_arch: u32,
    pub name: &'static str,
    pub text: &'static str,
    pub output: Operand,
    pub inputs: &'static [Operand],
}

inventory::collect!(Row);

/// A kernel that runs the row on operands that it finds in memory, so that none is a constant.
fn kernel(number: usize, row: &Row) -> String {
    let list = |operands: &[Operand], first: usize| -> String {
        let each = operands.iter().zip(first..).map(|(Operand { ty, count, .. }, slot)| {
            let value = slot * 4096;
            format!("Operand {{ ty: Scalar::{ty:?}, count: {count}, immediate: false, value: {value} }},")
        });
        format!("List::new(&[{}])", each.collect::<String>())
    };
    let Row { kind, least_arch, name, text, .. } = row;
    let (outputs, inputs) = (list(&[row.output], 0), list(row.inputs, 1));
    format!(
        "#[kernel] pub unsafe fn row{number}_{name}(at: *mut u8) {{ unsafe {{ marker(const {{ &Op {{
            kind: OpKind::{kind}, least_arch: {least_arch}, effects: Effects::Memory,
            name: Text::new({name:?}), text: Text::new({text:?}),
            outputs: {outputs}, inputs: {inputs},
        }} }}, at) }} }}\n"
    )
}

#[test]
fn every_row_assembles_at_its_least_architecture() {
    const OLDEST: u32 = 75;
    const PRELUDE: &str = "#![allow(non_snake_case)]
        use warplift::{kernel, __private::{assembly::marker, descriptor::*}};
        fn main() {}\n";
    let mut groups = BTreeMap::<u32, Vec<&Row>>::new();
    for row in inventory::iter::<Row> {
        groups.entry(row.least_arch.max(OLDEST)).or_default().push(row);
    }
    assert!(groups.len() > 1);
    let project = Project::new("device-rows", "");
    for (arch, rows) in groups {
        let kernels: String = rows.iter().enumerate().map(|(n, row)| kernel(n, row)).collect();
        project.write("src/main.rs", format!("{PRELUDE}{kernels}"));
        let ptx = project.ptx("");
        assert_eq!(nvidia::target_of(&ptx), format!("sm_{arch}"));
        assert_eq!(ptx.matches(".entry row").count(), rows.len());
        println!("sm_{arch}: {} rows", rows.len());
    }
}
