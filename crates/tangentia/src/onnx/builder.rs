//! Adds nodes and constants to an ONNX graph.

use std::cell::RefCell;
use std::collections::HashSet;

use tangentia_compute::{Buffer, Matrix};

use super::messages::{
    self, Attribute, Dimension, FLOAT, Graph, INT, INT64, Node, STRING, Tensor, ValueInfo,
};

/// The input, a constant, or a node's result.
#[derive(Clone, Copy)]
pub(super) struct Value(usize);

impl Value {
    pub const INPUT: Self = Self(0);

    fn name(self) -> String {
        if self.0 == 0 { "input".into() } else { format!("v{}", self.0) }
    }
}

pub(super) struct Builder(RefCell<Graph>);

impl Builder {
    pub fn new(width: usize) -> Self {
        let input = vec![described(&Value::INPUT.name(), FLOAT, Some(width))];
        Self(RefCell::new(Graph { name: "tangentia".into(), input, ..Graph::default() }))
    }

    fn next(&self) -> Value {
        let graph = self.0.borrow();
        Value(1 + graph.node.len() + graph.initializer.len())
    }

    pub fn op(&self, operator: &str, inputs: &[Value]) -> Value {
        self.op_with(operator, inputs, &[])
    }

    pub fn op_with(&self, operator: &str, inputs: &[Value], attributes: &[(&str, i64)]) -> Value {
        let attribute = attributes
            .iter()
            .map(|&(name, integer)| Attribute { name: name.into(), integer, kind: INT })
            .collect();
        let (value, input) = (self.next(), inputs.iter().map(|input| input.name()).collect());
        self.0.borrow_mut().node.push(Node {
            input,
            output: vec![value.name()],
            op_type: operator.into(),
            attribute,
        });
        value
    }

    /// Reduces each row to one cell.
    pub fn along_rows(&self, operator: &str, input: Value) -> Value {
        self.op(operator, &[input, self.integers(&[1], [1])])
    }

    /// The place of each row's largest cell.
    pub fn largest(&self, input: Value) -> Value {
        self.op_with("ArgMax", &[input], &[("axis", 1), ("keepdims", 0)])
    }

    fn constant(&self, shape: &[usize], tensor: Tensor) -> Value {
        let (value, dims) = (self.next(), shape.iter().map(|&size| size as i64).collect());
        self.0.borrow_mut().initializer.push(Tensor { name: value.name(), dims, ..tensor });
        value
    }

    pub fn floats(&self, shape: &[usize], cells: impl IntoIterator<Item = f32>) -> Value {
        let raw_data = cells.into_iter().flat_map(f32::to_le_bytes).collect();
        self.constant(shape, Tensor { data_type: FLOAT, raw_data, ..Tensor::default() })
    }

    pub fn integers(&self, shape: &[usize], cells: impl IntoIterator<Item = i64>) -> Value {
        let raw_data = cells.into_iter().flat_map(i64::to_le_bytes).collect();
        self.constant(shape, Tensor { data_type: INT64, raw_data, ..Tensor::default() })
    }

    pub fn strings(&self, texts: &[String]) -> Value {
        self.constant(
            &[texts.len()],
            Tensor { data_type: STRING, string_data: texts.to_vec(), ..Tensor::default() },
        )
    }

    pub fn scalar(&self, value: f32) -> Value {
        self.floats(&[], [value])
    }

    pub fn row(&self, cells: &[f32]) -> Value {
        self.floats(&[cells.len()], cells.iter().copied())
    }

    pub fn matrix(&self, matrix: &Matrix) -> Value {
        self.floats(&[matrix.rows(), matrix.columns()], matrix.cells())
    }

    /// Without a `width`, the output has one cell for each row.
    pub fn output(&self, name: &str, value: Value, element: i32, width: Option<usize>) {
        let node = Node {
            input: vec![value.name()],
            output: vec![name.into()],
            op_type: "Identity".into(),
            attribute: Vec::new(),
        };
        let mut graph = self.0.borrow_mut();
        graph.node.push(node);
        graph.output.push(described(name, element, width));
    }

    /// The graph, without what no output needs.
    pub fn finish(self) -> Graph {
        let mut graph = self.0.into_inner();
        let mut needed: HashSet<String> = graph.output.iter().map(|output| output.name.clone()).collect();
        for node in graph.node.iter().rev() {
            if needed.contains(&node.output[0]) {
                needed.extend(node.input.iter().cloned());
            }
        }
        graph.node.retain(|node| needed.contains(&node.output[0]));
        graph.initializer.retain(|tensor| needed.contains(&tensor.name));
        graph
    }
}

fn described(name: &str, element: i32, width: Option<usize>) -> ValueInfo {
    let rows = Dimension { value: None, name: Some("rows".into()) };
    let dim = [rows]
        .into_iter()
        .chain(width.map(|width| Dimension { value: Some(width as i64), name: None }))
        .collect();
    ValueInfo {
        name: name.into(),
        kind: messages::Type { tensor: messages::TensorType { element, shape: messages::Shape { dim } } },
    }
}
