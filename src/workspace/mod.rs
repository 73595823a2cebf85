//! Tables, their versions and streams: runs statements and gives outcomes.
