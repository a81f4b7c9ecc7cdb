//! Fitting clips to bodies, and making loops and gaits of them.

mod contacts;
mod corpus;
mod gaits;
mod loops;
mod mirror;
mod person;
mod retarget;
mod support;
