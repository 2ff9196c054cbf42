//! A call that differs from its kernel's declaration is refused.

use super::{Launch, Mode};
use crate::api::Gpu;
use crate::launch::call;
use crate::plan::{Space, Strided};
use crate::shader::SortEntry;
use crate::types::{Comparison, DType, Precision};

/// Calls `sort_split` through a struct with these bindings and last arguments, and gives the error. Every binding gets
/// `$view`.
macro_rules! refusal {
    ($gpu:ident, $view:expr, $space:expr, [$($binding:ident),+], [$($argument:ident),+] $(, $variant:ident: $kind:ty)?) => {
        refusal!(@ $gpu, $view, $space, [$($binding),+],
            [first_workgroup, tiles, tiles_in_row, tiles_in_pair, width, row_length, $($argument),+] $(, $variant: $kind)?)
    };
    (@ $gpu:ident, $view:expr, $space:expr, [$($binding:ident),+], [$($argument:ident),+] $(, $variant:ident: $kind:ty)?) => {{
        call! { struct SortSplit { bindings: $($binding),+; arguments: $($argument),+; $(variant: $variant: $kind;)? } }
        let call = SortSplit { $($binding: $view,)+ $($argument: 1,)+ $($variant,)? };
        $gpu.launcher("test", Mode::Explain).threads(&call, $space, 1, 1).err().map(|error| error.to_string())
    }};
}

#[test]
fn each_kind_of_mismatch_is_named() {
    let gpu = Gpu::new().unwrap();
    let tensor = gpu.zeros([4], DType::U32).unwrap();
    let (whole, part) = (&tensor.0, &tensor.slice(0, 1..).unwrap().0);
    let wide = &gpu.zeros([4], DType::U64).unwrap().0;
    let (none, one) = (&Space::default(), &Space::new(&[4], [whole.footprint(1)]));
    let (entry, comparison) = (SortEntry::Narrow, Comparison::any_in(Precision::F32));
    macro_rules! with_right_names {
        ($view:ident, $space:ident $($variant:tt)*) => {
            refusal!(gpu, $view, $space, [lists, splits], [merged_width, merged_row_length] $($variant)*)
        };
    }
    assert_eq!(with_right_names!(whole, none, entry: SortEntry), None);
    for (error, cause) in [
        (refusal!(gpu, whole, none, [splits, lists], [merged_width]), r#"it binds ["lists", "splits"]"#),
        (refusal!(gpu, whole, none, [lists], [merged_width]), r#"called with ["lists"]"#),
        (
            refusal!(gpu, whole, none, [lists, splits], [merged_row_length, merged_width]),
            r#"it takes ["first_workgroup""#,
        ),
        (refusal!(gpu, whole, none, [lists, splits], [merged_width, merged_row_length, more]), "more"),
        (with_right_names!(whole, one, entry: SortEntry), "it has 0 operands"),
        (with_right_names!(whole, none), "a variant for None"),
        (with_right_names!(whole, none, comparison: Comparison), r#"it leaves Some("Entry") open"#),
        (with_right_names!(part, none, entry: SortEntry), "`lists` must be a whole tensor"),
        (with_right_names!(wide, none, entry: SortEntry), "elements of 4 bytes, but was given u64"),
    ] {
        assert!(error.as_ref().is_some_and(|error| error.contains("sort_split") && error.contains(cause)), "{error:?}");
    }
}
