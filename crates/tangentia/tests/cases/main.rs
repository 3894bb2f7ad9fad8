//! The library's promises, through its public interface. One binary, because linking is slow.

mod answers;
mod awkward;
mod common;
mod decoding;
mod function;
mod graph;
mod large;
mod methods;
mod oracles;
mod running;
mod scaling;
mod storage;
mod supervised;
