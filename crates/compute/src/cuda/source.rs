//! Turns a [`Formula`] into CUDA C, by running it on lanes that write down what is done to them.

use std::cell::RefCell;
use std::fmt;
use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::{Formula, Lane, Reduction};

/// The kernel `name`, for `apply` in common.cu.
pub(super) fn kernel<
    F: Formula<IN, OUT, REDUCED>,
    const IN: usize,
    const OUT: usize,
    const REDUCED: usize,
>(
    name: &str,
) -> String {
    let lines = RefCell::new(Vec::new());
    let (cells, parts) =
        F::apply(std::array::from_fn(|index| Variable::new(&lines, format_args!("in[{index}]"))));
    let results =
        cells.iter().chain(&parts).enumerate().map(|(index, value)| format!("out[{index}] = {value};"));
    let body = lines.borrow().iter().cloned().chain(results).collect::<Vec<_>>().join("\n        ");
    let (formula, is_largest) = (std::any::type_name::<F>(), F::REDUCTION == Reduction::Max);
    format!(
        "// {formula}\nextern \"C\" __global__ void {name}(Args a) {{\n    \
         apply<{IN}, {OUT}, {REDUCED}, {is_largest}>(a, [](const float* in, float* out) {{\n        {body}\n    }});\n}}\n"
    )
}

#[derive(Clone, Copy)]
struct Variable<'a> {
    lines: &'a RefCell<Vec<String>>,
    number: usize,
}

impl<'a> Variable<'a> {
    fn new(lines: &'a RefCell<Vec<String>>, value: fmt::Arguments) -> Self {
        let number = lines.borrow().len();
        lines.borrow_mut().push(format!("float v{number} = {value};"));
        Self { lines, number }
    }

    fn next(self, value: fmt::Arguments) -> Self {
        Self::new(self.lines, value)
    }
}

impl fmt::Display for Variable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "v{}", self.number)
    }
}

macro_rules! operator {
    ($name:ident $method:ident $sign:literal) => {
        impl $name for Variable<'_> {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                self.next(format_args!("{self} {} {other}", $sign))
            }
        }

        impl $name<f64> for Variable<'_> {
            type Output = Self;
            fn $method(self, other: f64) -> Self {
                self.$method(self.constant(other))
            }
        }
    };
}

operator!(Add add "+");
operator!(Sub sub "-");
operator!(Mul mul "*");
operator!(Div div "/");

impl Neg for Variable<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.next(format_args!("-{self}"))
    }
}

impl Lane for Variable<'_> {
    fn constant(self, value: f64) -> Self {
        self.next(format_args!("__uint_as_float({:#x}u) /* {value:e} */", (value as f32).to_bits()))
    }

    fn mul_add(self, factor: Self, term: Self) -> Self {
        self.next(format_args!("fmaf({self}, {factor}, {term})"))
    }

    fn max(self, other: Self) -> Self {
        self.next(format_args!("fmaxf({self}, {other})"))
    }

    fn sqrt(self) -> Self {
        self.next(format_args!("sqrtf({self})"))
    }

    fn exp(self) -> Self {
        self.next(format_args!("expf(fminf(fmaxf({self}, -87.0f), 87.0f))"))
    }

    fn ln(self) -> Self {
        self.next(format_args!("logf({self})"))
    }

    fn if_below(self, limit: Self, then: Self, otherwise: Self) -> Self {
        self.next(format_args!("{self} < {limit} ? {then} : {otherwise}"))
    }
}
