//! `gpu_printf!`: turns brace placeholders into a template in C's notation, and typed values.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::parse::{ParseStream, Parser};
use syn::{Expr, LitStr, Token};

use crate::syntax;

/// Stands for a placeholder that names no conversion.
const PLAIN: char = 'v';

/// The widest field and the greatest precision, as in `format!`.
const WIDEST: u32 = 65_535;

pub fn expand(input: TokenStream) -> TokenStream {
    call.parse2(input).unwrap_or_else(syn::Error::into_compile_error)
}

fn call(input: ParseStream) -> syn::Result<TokenStream> {
    let format: LitStr = input.parse()?;
    let mut arguments = Vec::<Expr>::new();
    while !input.is_empty() {
        input.parse::<Token![,]>()?;
        if !input.is_empty() {
            arguments.push(input.parse()?);
        }
    }
    let refuse = |message| syn::Error::new(format.span(), message);
    let (template, conversions) = translate(&format.value()).map_err(refuse)?;
    let (wanted, given) = (conversions.len(), arguments.len());
    if wanted != given {
        let s = if wanted == 1 { "" } else { "s" };
        return Err(refuse(format!("the format takes {wanted} argument{s}, and is given {given}")));
    }

    let private = syntax::private();
    let ours = quote!(#private::printf);
    let [known, rest] = ["known", "rest"].map(|name| Ident::new(name, Span::mixed_site()));
    let values = conversions.into_iter().zip(arguments).map(|(conversion, argument)| {
        // The parentheses are ours, so rustc does not blame the user for needless ones.
        let cast = |ty| quote!(#ours::Plain::value((#argument) as ::core::primitive::#ty));
        match conversion {
            's' => quote!(#ours::Value::Text(#argument)),
            'c' | 'x' | 'X' | 'o' | 'b' | 'p' => cast(quote!(u64)),
            'd' | 'i' | '*' => cast(quote!(i64)),
            PLAIN => quote! {
                match #ours::Argument(#argument).split() {
                    (#known, #rest) => {
                        #known.unwrap_or(#ours::Plain::value(#rest as ::core::primitive::i64))
                    }
                }
            },
            _ => cast(quote!(f64)),
        }
    });
    Ok(quote!({
        #[allow(unused_imports)]
        use #ours::Cast as _;
        #private::print_values(&[#ours::Value::Text(#template), #(#values),*])
    }))
}

/// The template, and the conversion of each argument: `*` for a width or a precision.
fn translate(mut format: &str) -> Result<(String, Vec<char>), String> {
    let mut template = String::new();
    let mut conversions = Vec::new();
    while let Some(at) = format.find(['{', '}', '%']) {
        let (text, special) = format.split_at(at);
        let (first, rest) = special.split_at(1);
        template += text;
        format = match (first, rest.strip_prefix(first)) {
            ("%", _) => {
                template += "%%";
                rest
            }
            (_, Some(rest)) => {
                template += first;
                rest
            }
            ("}", None) => return Err("a `}` closes no placeholder; `}}` prints one".into()),
            _ => {
                let (inside, rest) =
                    rest.split_once('}').ok_or("a `{` is not closed; `{{` prints one")?;
                let (options, conversion) = placeholder(inside)
                    .map_err(|why| format!("`gpu_printf!` can't read `{{{inside}}}`: {why}"))?;
                template += &format!("%{options}{conversion}");
                conversions.extend(options.matches('*').map(|_| '*').chain([conversion]));
                rest
            }
        };
    }
    Ok((template + format, conversions))
}

/// The flags, width and precision of a placeholder, and its conversion.
fn placeholder(inside: &str) -> Result<(&str, char), String> {
    let spec = match inside.strip_prefix(':') {
        Some(spec) => spec,
        None if inside.trim().is_empty() => "",
        None => return Err("it takes its arguments in order; `print!` can name them".into()),
    };
    let rest = skip_count(spec.trim_start_matches(['-', '+', ' ', '#', '0']))?;
    let rest = rest.strip_prefix('.').map_or(Ok(rest), skip_count)?;
    let options = &spec[..spec.len() - rest.len()];
    match rest.parse() {
        _ if rest.is_empty() => Ok((options, PLAIN)),
        Ok(conversion) if "diboxXcspfeEgGaA".contains(conversion) => Ok((options, conversion)),
        _ => {
            Err("it takes C's flags, width, precision and conversion; `print!` takes Rust's".into())
        }
    }
}

fn skip_count(text: &str) -> Result<&str, String> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    match &text[..text.len() - rest.len()] {
        "" => Ok(rest.strip_prefix('*').unwrap_or(rest)),
        digits if digits.parse().is_ok_and(|count: u32| count <= WIDEST) => Ok(rest),
        _ => Err(format!("a width or a precision is at most {WIDEST}")),
    }
}

#[cfg(test)]
mod tests {
    use super::translate;

    #[test]
    fn placeholders_become_conversions() {
        let (template, conversions) = translate("é{{{}}} 5% {:-8}{: }{:+0*.*f}{:#x}").unwrap();
        assert_eq!(template, "é{%v} 5%% %-8v% v%+0*.*f%#x");
        assert_eq!(String::from_iter(conversions), "vvv**fx");
    }

    #[test]
    fn what_would_print_wrongly_is_refused() {
        for (format, why) in [
            ("{", "not closed"),
            ("}", "closes no"),
            ("{name}", "in order"),
            ("{:?}", "`print!` takes Rust's"),
            ("{:>8}", "`print!` takes Rust's"),
            ("{:.70000f}", "at most 65535"),
        ] {
            assert!(translate(format).unwrap_err().contains(why), "{format}");
        }
    }
}
