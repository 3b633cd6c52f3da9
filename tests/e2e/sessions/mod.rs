//! Agents and people: how they appear, collide and leave.
