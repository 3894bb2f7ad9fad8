//! The scaling and each kind of layer, as ONNX operators.

use tangentia_compute::{Backend, Buffer, Cpu, Matrix, Windows};

use super::builder::{Builder, Value};
use crate::network::{Activation, Kind, Layer, convolution, non_negative};
use crate::prepare::Scaler;

impl Builder {
    pub fn prepare(&self, scaler: &Scaler) -> Value {
        let mut rows =
            self.op("Where", &[self.op("IsNaN", &[Value::INPUT]), self.row(&scaler.fill), Value::INPUT]);
        if scaler.steps.equal_totals {
            let total = self.along_rows("ReduceSum", rows);
            let has_counts = self.op("Greater", &[total, self.scalar(0.0)]);
            let depth = self.op(
                "Where",
                &[has_counts, self.op("Div", &[self.scalar(scaler.row_total), total]), self.scalar(1.0)],
            );
            rows = self.op("Mul", &[rows, depth]);
        }
        if scaler.steps.log {
            rows = self.with_sign(rows, |size| self.op("Log", &[self.op("Add", &[size, self.scalar(1.0)])]));
        }
        if scaler.offset.iter().any(|&offset| offset != 0.0) {
            rows = self.op("Sub", &[rows, self.row(&scaler.offset)]);
        }
        rows = self.op("Mul", &[rows, self.row(&scaler.factor)]);
        if scaler.steps.unit_rows {
            rows = self
                .op("Div", &[rows, self.op("Max", &[self.along_rows("ReduceL2", rows), self.scalar(1e-30)])]);
        }
        rows
    }

    /// [`Scaler::restore`].
    pub fn restore(&self, scaler: &Scaler, decoded: Value) -> Value {
        let factors: Vec<f32> = scaler.factor.iter().map(|factor| scaler.row_length / factor).collect();
        let mut rows =
            self.op("Add", &[self.op("Mul", &[decoded, self.row(&factors)]), self.row(&scaler.offset)]);
        if scaler.steps.log {
            rows = self.with_sign(rows, |size| {
                self.op(
                    "Sub",
                    &[self.op("Exp", &[self.op("Min", &[size, self.scalar(88.0)])]), self.scalar(1.0)],
                )
            });
        }
        self.within(rows, scaler.range.map(|bound| self.scalar(bound)))
    }

    /// [`Scaler::limit`].
    pub fn limit(&self, scaler: &Scaler, decoded: Value) -> Value {
        let prepared = |bound: f32| {
            scaler.offset.iter().zip(&scaler.factor).map(move |(offset, factor)| (bound - offset) * factor)
        };
        self.within(decoded, scaler.range.map(|bound| self.floats(&[scaler.width()], prepared(bound))))
    }

    fn within(&self, cells: Value, [low, high]: [Value; 2]) -> Value {
        self.op("Min", &[self.op("Max", &[cells, low]), high])
    }

    fn with_sign(&self, cells: Value, of_size: impl Fn(Value) -> Value) -> Value {
        self.op("Mul", &[self.op("Sign", &[cells]), of_size(self.op("Abs", &[cells]))])
    }

    pub fn layers(&self, layers: &[Layer<Matrix>], input: Value) -> Value {
        layers.iter().fold(input, |input, layer| match layer.kind {
            Kind::Dense(activation) => self.dense(activation, layer, input),
            Kind::Anchors { gain } => {
                let scaled = self.op("Mul", &[input, self.scalar(gain)]);
                let weights =
                    self.op("Softmax", &[self.closeness(scaled, layer.weights(), layer.bias().row(0))]);
                self.op("MatMul", &[weights, self.matrix(&layer.tensors[2].transposed())])
            }
            Kind::Convolution(windows) => self.convolution(windows, layer, input),
            Kind::NonNegative => {
                let (weights, zero) = (self.matrix(layer.weights()), self.scalar(0.0));
                let round = |state, _| {
                    let start = self.op("Add", &[input, self.op("Min", &[state, zero])]);
                    self.op("Gemm", &[self.op("Abs", &[state]), weights, start])
                };
                self.op("Relu", &[(0..=non_negative::ROUNDS).fold(input, round)])
            }
        })
    }

    /// bias - |point - centre|² / 2 for each column of `centres`, up to a constant in each row.
    pub fn closeness(&self, points: Value, centres: &Matrix, bias: &[f32]) -> Value {
        let mut squares = Matrix::zeros(1, centres.columns());
        Cpu::default().column_squares(&mut squares, centres);
        let offsets = self.floats(
            &[bias.len()],
            bias.iter().zip(squares.cells()).map(|(bias, square)| bias - square / 2.0),
        );
        self.op("Gemm", &[points, self.matrix(centres), offsets])
    }

    fn dense(&self, activation: Activation, layer: &Layer<Matrix>, input: Value) -> Value {
        let sums = self.op(
            "Add",
            &[self.op("MatMul", &[input, self.matrix(layer.weights())]), self.row(layer.bias().row(0))],
        );
        match activation {
            Activation::Linear => sums,
            Activation::Sigmoid => self.op("Sigmoid", &[sums]),
            Activation::Silu => self.op("Mul", &[sums, self.op("Sigmoid", &[sums])]),
        }
    }

    /// Windows are gathered from the row with a zero before it, which serves any order of the pixels.
    fn convolution(&self, windows: Windows, layer: &Layer<Matrix>, images: Value) -> Value {
        let mut places = Matrix::zeros(windows.count(), windows.width());
        Cpu::default().unfold(
            &mut places,
            Matrix::from_fn(1, windows.image_width(), |_, j| (j + 1) as f32).view(),
            windows,
        );
        let places =
            self.integers(&[windows.count(), windows.width()], places.cells().map(|place| place as i64));
        let padded = self.op("Pad", &[images, self.integers(&[4], [0, 1, 0, 0])]);
        let responses =
            self.dense(Activation::Silu, layer, self.op_with("Gather", &[padded, places], &[("axis", 1)]));
        let pooled = self.op("MatMul", &[self.matrix(&convolution::pooling(windows).to_dense()), responses]);
        self.op(
            "Flatten",
            &[self.op("Sqrt", &[self.op("Add", &[pooled, self.scalar(convolution::ROOT_SHIFT as f32)])])],
        )
    }
}
