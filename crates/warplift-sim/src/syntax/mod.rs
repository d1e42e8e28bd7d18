//! PTX text to a tree, in time linear in the text.
//!
//! [`parse_module`] reads declarations and skips bodies; [`parse_body`] reads one body when its
//! function is first needed.

mod body;
mod declaration;
mod expression;
mod lexer;
mod ty;

pub(crate) use body::{Instruction, Operand, Statement, parse_body};
pub(crate) use declaration::{
    FunctionDeclaration, ModuleSyntax, Relocation, Variable, parse_module,
};
pub(crate) use expression::Constant;
pub(crate) use ty::{Space, Ty};

/// The most bytes in a module.
pub(crate) const MAX_TEXT: usize = 1 << 30;
/// The most ops in one function, and so the most statements; also the most virtual registers.
pub(crate) const MAX_OPS: usize = 1 << 22;
/// The deepest nesting of scopes, parentheses and initialiser braces.
pub(crate) const MAX_NESTING: usize = 100;
