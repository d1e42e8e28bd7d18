//! Passes every row of the operation tables through the compiler and `ptxas`, at its least
//! architecture.

extern crate std;

use std::collections::BTreeMap;
use std::string::String;
use std::vec::Vec;
use std::{format, println};

use warplift_abi::arch;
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

/// What `call!` records: a public function, with any generic arguments.
pub struct Call {
    pub least_arch: u32,
    pub module: &'static str,
    pub callee: &'static str,
    pub args: &'static [&'static str],
}

inventory::collect!(Row);
inventory::collect!(Call);

/// A kernel that makes the call on arguments that it finds in memory, but for a selector.
fn caller(number: usize, call: &Call) -> String {
    let arg = |(&name, slot): (&&str, u32)| match name {
        "selector" => "0,".into(),
        _ => format!("core::ptr::read(at.add({slot} * 512) as _),"),
    };
    let args: String = call.args.iter().zip(0..).map(arg).collect();
    let (module, callee) = (call.module.split("::").nth(1).unwrap(), call.callee);
    format!(
        "#[kernel] pub unsafe fn row{number}(at: *mut u8) {{ unsafe {{
            core::ptr::write(at as _, {module}::{callee}({args}))
        }} }}\n"
    )
}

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
        use warplift::{*, __private::{assembly::marker, descriptor::*}};
        fn main() {}\n";
    // By the target, and then any later version of PTX that they ask for.
    let mut groups = BTreeMap::<(String, u32), Vec<String>>::new();
    let rows = inventory::iter::<Row>().enumerate().map(|(n, it)| (it.least_arch, kernel(n, it)));
    let calls = inventory::iter::<Call>().enumerate().map(|(n, it)| (it.least_arch, caller(n, it)));
    for (needs, kernel) in rows.chain(calls) {
        let target = format!("sm_{}{}", arch::level(needs).max(OLDEST), arch::suffix(needs));
        groups.entry((target, arch::version(needs))).or_default().push(kernel);
    }
    assert!(groups.len() > 1);
    let project = Project::new("device-rows", "");
    for ((target, _), kernels) in groups {
        project.write("src/main.rs", format!("{PRELUDE}{}", kernels.concat()));
        let ptx = project.ptx("");
        assert_eq!(nvidia::target_of(&ptx), target);
        assert_eq!(ptx.matches(".entry row").count(), kernels.len());
        println!("{target}: {} rows", kernels.len());
    }
}
