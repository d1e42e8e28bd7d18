//! `#[grid_constant] name: &T`: a launch passes a `T`, and the kernel borrows it.

use syn::{PatType, Type};

use super::param::peel;
use crate::syntax::Errors;

/// Removes the attribute from a parameter that has it, and gives the parameter as a launch sees it.
pub fn take(param: &mut PatType, errors: &mut Errors) -> Option<PatType> {
    let mut found = param.attrs.extract_if(.., |attr| attr.path().is_ident("grid_constant"));
    let attribute = found.next()?;
    found.for_each(|again| errors.add(again, "this parameter already has `#[grid_constant]`"));
    if attribute.meta.require_path_only().is_err() {
        errors.add(attribute, "`#[grid_constant]` takes no arguments");
    }
    let message = match peel(&param.ty) {
        Type::Reference(reference) if reference.mutability.is_none() => {
            let value = peel(&reference.elem);
            if reference.lifetime.as_ref().is_some_and(|lifetime| lifetime.ident != "_") {
                "a `#[grid_constant]` lives only as long as its launch: leave out the lifetime"
            } else if matches!(value, Type::Slice(_)) {
                "a `#[grid_constant]` is passed by value, so it needs a size: take `&[T; N]`, or \
                 remove the attribute to take a buffer"
            } else {
                return Some(PatType { ty: Box::new(value.clone()), ..param.clone() });
            }
        }
        _ => {
            "a `#[grid_constant]` parameter is a shared reference, `&T`, and a launch passes the `T`"
        }
    };
    errors.add(&param.ty, message);
    None
}
