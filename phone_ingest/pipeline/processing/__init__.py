"""What is to be analysed, what a worker does with it, and what the committer adds."""
