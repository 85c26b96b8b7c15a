//! From a template to the pods that the scheduler sees.
