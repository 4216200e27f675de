"""What a form costs to describe, in nats, and how large it is once written out."""
