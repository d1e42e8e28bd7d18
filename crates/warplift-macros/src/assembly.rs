//! `ptx_asm!`: turns CUDA-style inline PTX into an operation's descriptor and a call of its marker.

use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{Error, Expr, LitStr, Token, parenthesized};

use crate::syntax;

/// The letter of each kind of register, its `Scalar`, and its type in PTX.
const REGISTERS: [(char, &str, &str); 5] = [
    ('h', "I16", "b16"),
    ('r', "I32", "b32"),
    ('l', "I64", "b64"),
    ('f', "F32", "b32"),
    ('d', "F64", "b64"),
];

/// How many bytes the `C` operands may add to the text.
const SPLICED: usize = 4096;

struct Operand {
    letter: char,
    reads: bool,
    writes: bool,
    value: Expr,
}

pub fn expand(input: TokenStream) -> TokenStream {
    call.parse2(input).unwrap_or_else(Error::into_compile_error)
}

fn call(input: ParseStream) -> syn::Result<TokenStream> {
    let template: LitStr = input.parse()?;
    let mut operands = Vec::<Operand>::new();
    let (mut clobbers, mut register_only, mut may_diverge) = (false, false, false);
    while !input.is_empty() {
        input.parse::<Token![,]>()?;
        if input.is_empty() {
            break;
        }
        let word = input.call(Ident::parse_any)?;
        let refuse = |message| Err(Error::new(word.span(), message));
        let inside;
        parenthesized!(inside in input);
        match &*word.to_string() {
            "out" | "inout" if operands.iter().any(|operand| !operand.writes) => {
                return refuse("outputs must come before inputs");
            }
            "in" | "out" | "inout" => operands.push(parse_operand(&word, inside.parse()?, input)?),
            "clobber" if inside.parse::<LitStr>()?.value() == "memory" => clobbers = true,
            "clobber" => return refuse("only \"memory\" can be clobbered"),
            "options" => {
                for option in inside.parse_terminated(Ident::parse_any, Token![,])? {
                    match &*option.to_string() {
                        "register_only" => register_only = true,
                        "may_diverge" => may_diverge = true,
                        _ => return refuse("the options are `register_only` and `may_diverge`"),
                    }
                }
            }
            _ => return refuse("expected `in`, `out`, `inout`, `clobber` or `options`"),
        }
    }
    let refuse = |message: &str| Error::new(template.span(), message);
    let effects = match (register_only, may_diverge) {
        (false, true) => return Err(refuse("`may_diverge` needs `register_only`")),
        (true, _) if clobbers || !operands.iter().any(|operand| operand.writes) => {
            return Err(refuse("`register_only` needs an output, and no `clobber`"));
        }
        (true, true) => [quote!(Pure), quote!(Thread)],
        _ if clobbers => [quote!(Memory), quote!(Unknown)],
        _ => [quote!(Volatile), quote!(Unknown)],
    };
    let text = text(&template.value(), &operands).map_err(|message| refuse(&message))?;
    Ok(generate(&operands, text, effects))
}

fn parse_operand(word: &Ident, constraint: LitStr, input: ParseStream) -> syn::Result<Operand> {
    let (sign, letters) = match &*word.to_string() {
        "in" => ("", "hrlfdnC"),
        "out" => ("=", "hrlfd"),
        _ => ("+", "hrlfd"),
    };
    let spelling = |letter| format!("{sign}{letter}");
    let Some(letter) = letters.chars().find(|&letter| spelling(letter) == constraint.value())
    else {
        let known = Vec::from_iter(letters.chars().map(spelling)).join("\", \"");
        return Err(Error::new(constraint.span(), format!("`{word}` takes one of \"{known}\"")));
    };
    Ok(Operand { letter, reads: word != "out", writes: word != "in", value: input.parse()? })
}

fn register(letter: char) -> Option<(char, &'static str, &'static str)> {
    REGISTERS.into_iter().find(|row| row.0 == letter)
}

/// An expression for the template in LLVM's notation, which numbers outputs, then arguments, then immediates.
fn text(template: &str, operands: &[Operand]) -> Result<TokenStream, String> {
    if let Some(c) = template.chars().find(|&c| !c.is_ascii() || c == '\0') {
        return Err(format!("PTX can't have the character {c:?}"));
    }
    let outputs = operands.iter().filter(|operand| operand.writes).count();
    let is_argument = |operand: &&Operand| operand.reads && register(operand.letter).is_some();
    let as_input = |index: usize| {
        let earlier = operands[..index].iter();
        outputs
            + match operands[index].letter {
                'n' => {
                    operands.iter().filter(is_argument).count()
                        + earlier.filter(|operand| operand.letter == 'n').count()
                }
                _ => earlier.filter(is_argument).count(),
            }
    };
    let mut piece = String::new();
    for (index, operand) in
        operands.iter().enumerate().filter(|(_, operand)| operand.reads && operand.writes)
    {
        let (_, _, ty) = register(operand.letter).unwrap_or_default();
        piece += &format!("mov.{ty} ${index}, ${};\n\t", as_input(index));
    }
    let mut parts = Vec::new();
    let mut size = SPLICED;
    let mut rest = template;
    while let Some((before, after)) = rest.split_once('%') {
        piece += &before.replace('$', "$$");
        if let Some(after) = after.strip_prefix('%') {
            piece.push('%');
            rest = after;
            continue;
        }
        rest = after.trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &after[..after.len() - rest.len()];
        if digits.is_empty() {
            return Err(
                "`%` must be followed by an operand's number; a register is `%%laneid`".into()
            );
        }
        let found =
            digits.parse().ok().and_then(|index: usize| Some((index, operands.get(index)?)));
        match found.ok_or_else(|| format!("there is no operand for `%{digits}`"))? {
            (_, Operand { letter: 'C', value, .. }) => {
                size += piece.len();
                parts.push(quote!(#piece.as_bytes(), #value));
                piece.clear();
            }
            (index, operand) => {
                piece += &format!("${{{}}}", if operand.writes { index } else { as_input(index) })
            }
        }
    }
    piece += &rest.replace('$', "$$");
    let size = size + piece.len();
    let private = syntax::private();
    Ok(match parts.is_empty() {
        true => quote!(#piece),
        false => quote! {
            const { &#private::assembly::Joined::<#size>::new(&[#(#parts,)* #piece.as_bytes()]) }.text()
        },
    })
}

fn generate(
    operands: &[Operand],
    text: TokenStream,
    [effects, scope]: [TokenStream; 2],
) -> TokenStream {
    let private = syntax::private();
    let slots = syntax::local("slots");
    let abi = quote!(#private::assembly);
    let [mut reads, mut writes, mut inputs, mut outputs, mut immediates] =
        [(); 5].map(|()| TokenStream::new());
    for (index, operand @ Operand { letter, value, .. }) in operands.iter().enumerate() {
        let Some((_, scalar, _)) = register(*letter) else {
            immediates.extend((*letter == 'n').then(|| quote!((#value) as _,)));
            continue;
        };
        let ty = Ident::new(scalar, proc_macro2::Span::call_site());
        let offset = 8 * index as u32;
        let descriptor =
            quote!(#abi::Operand { ty: #abi::Scalar::#ty, count: 1, offset: #offset },);
        let fits = syntax::placed(&quote!(#private::assembly::Fits::<#letter>), value.span());
        let mut place = quote!(#value);
        if operand.reads && operand.writes {
            // A pointer evaluates the place once, and still lets other operands read it.
            let pointer = syntax::local(&format!("place_{index}"));
            reads.extend(quote!(let #pointer = &raw mut #value;));
            place = quote!(*#pointer);
        }
        if operand.reads {
            reads.extend(quote_spanned!(value.span()=> #slots[#index] = #fits::to_slot(#place);));
            inputs.extend(descriptor.clone());
        }
        if operand.writes {
            writes
                .extend(quote_spanned!(value.span()=> #place = #fits::from_slot(#slots[#index]);));
            outputs.extend(descriptor);
        }
    }
    let count = operands.len();
    quote! {{
        let mut #slots = [0u64; #count];
        #reads
        #private::assembly::marker(
            const {
                &#abi::Op {
                    scope: #abi::Scope::#scope,
                    // Even pure assembly can read `%laneid`.
                    result: #abi::Uniformity::Varying,
                    name: #private::descriptor::Text::new("ptx_asm!"),
                    outputs: #private::descriptor::List::new(const { &[#outputs] }),
                    inputs: #private::descriptor::List::new(const { &[#inputs] }),
                    immediates: #private::descriptor::List::new(const { &[#immediates] }),
                    ..#abi::Op::new(#abi::OpKind::UserAssembly, #abi::NVPTX, #abi::Effects::#effects, #text)
                }
            },
            (&raw mut #slots).cast(),
        );
        #writes
    }}
}
