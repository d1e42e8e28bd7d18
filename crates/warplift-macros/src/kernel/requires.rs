//! Compiles a contract's `requires = (..)` into the checks that each safe launch makes.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprLit, Lit};

use super::Kernel;
use crate::syntax::{self, Errors};

/// An operand or a relation: as code, as the text that an error shows, and for the compiler.
struct Operand {
    code: TokenStream,
    text: String,
    postfix: String,
}

/// One statement for each relation, which returns the error if it does not hold.
pub fn checks(kernel: &Kernel, errors: &mut Errors) -> TokenStream {
    let relations = kernel.config.contract.iter().flat_map(|contract| &contract.requires);
    relations
        .filter_map(|relation| errors.take(check(kernel, relation)))
        .map(|it| it.code)
        .collect()
}

/// Each relation as it is shown, and in postfix form.
pub fn texts(kernel: &Kernel) -> Vec<[String; 2]> {
    let relations = kernel.config.contract.iter().flat_map(|contract| &contract.requires);
    relations.filter_map(|it| check(kernel, it).ok()).map(|it| [it.text, it.postfix]).collect()
}

fn check(kernel: &Kernel, relation: &Expr) -> syn::Result<Operand> {
    use BinOp::{Eq, Ge, Gt, Le, Lt, Ne};
    match relation {
        Expr::Group(group) => check(kernel, &group.expr),
        Expr::Paren(paren) => check(kernel, &paren.expr),
        Expr::Binary(binary)
            if matches!(binary.op, Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_)) =>
        {
            let (left, right) = (operand(kernel, &binary.left)?, operand(kernel, &binary.right)?);
            let op = syntax::as_generated(binary.op);
            let text = format!("{} {op} {}", left.text, right.text);
            let postfix = format!("{} {} {op}", left.postfix, right.postfix);
            let (left, right) = (left.code, right.code);
            let (private, name) = (&kernel.private, syntax::plain(&kernel.name));
            let (a, b) = (syntax::local("__left"), syntax::local("__right"));
            let code = quote!(#private::require(#name, #text, #left, #right, |#a, #b| #a #op #b)?;);
            Ok(Operand { code, text, postfix })
        }
        _ => Err(syn::Error::new_spanned(
            relation,
            "each item of `requires` is one comparison, such as `a.len() >= rows * columns`",
        )),
    }
}

fn operand(kernel: &Kernel, expr: &Expr) -> syn::Result<Operand> {
    let size = syntax::placed(&kernel.private, expr.span());
    let span = syntax::generated(expr.span());
    Ok(match expr {
        Expr::Group(group) => operand(kernel, &group.expr)?,
        Expr::Paren(paren) => {
            let inner = operand(kernel, &paren.expr)?;
            Operand { text: format!("({})", inner.text), ..inner }
        }
        Expr::Binary(binary)
            if matches!(binary.op, BinOp::Add(_) | BinOp::Sub(_) | BinOp::Mul(_)) =>
        {
            let (left, right) = (operand(kernel, &binary.left)?, operand(kernel, &binary.right)?);
            let op = binary.op.to_token_stream();
            let text = format!("{} {op} {}", left.text, right.text);
            let postfix = format!("{} {} {op}", left.postfix, right.postfix);
            let (left, right) = (left.code, right.code);
            Operand { code: quote!((#left #op #right)), text, postfix }
        }
        Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) => {
            let value: u64 = number.base10_parse()?;
            let code = quote!(#size::Size::of(#value));
            Operand { code, text: number.to_string(), postfix: value.to_string() }
        }
        Expr::Path(_) => {
            let name = parameter(kernel, expr)?;
            let code = quote_spanned!(span=> #size::Size::of(#name));
            Operand { code, text: name.to_string(), postfix: syntax::plain(&name) }
        }
        Expr::MethodCall(call) if call.method == "len" && call.args.is_empty() => {
            let name = parameter(kernel, &call.receiver)?;
            let code = quote_spanned!(span=> #size::Size::len(&#name));
            Operand {
                code,
                text: format!("{name}.len()"),
                postfix: syntax::plain(&name) + ".len()",
            }
        }
        _ => {
            let message = "`requires` computes with `+`, `-` and `*`, on integer literals, \
                           unsigned parameters and `slice.len()`";
            return Err(syn::Error::new_spanned(expr, message));
        }
    })
}

/// The launch method's variable for the parameter that `expr` names.
fn parameter(kernel: &Kernel, expr: &Expr) -> syn::Result<syn::Ident> {
    let text = expr.to_token_stream().to_string();
    let Some(param) = kernel.params.iter().find(|param| param.name == text) else {
        let message = format!("`{text}` is not a parameter of `{}`", kernel.name);
        return Err(syn::Error::new_spanned(expr, message));
    };
    let mut name = param.name.clone();
    name.set_span(name.span().located_at(expr.span()));
    Ok(name)
}
