"""Text features of posts and authors, and the account classifier."""
