"""How the suture network is made. It learns from drawings alone."""
