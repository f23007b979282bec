"""Records a trace of each prompt, and whether it held what the reply needed."""
