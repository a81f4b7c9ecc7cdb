//! Fitting clips to bodies, and making loops and gaits of them.

mod animals;
mod contacts;
mod corpus;
mod gaits;
mod loops;
mod mirror;
mod person;
mod rest_poses;
mod retarget;
mod rigs;
mod samples;
mod shapes;
mod support;
