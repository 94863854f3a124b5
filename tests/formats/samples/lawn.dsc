belief network "lawn"
node Sky {
  name : "The sky";
  type : discrete [ 3 ] = { "sun", "cloud", "rain" };
}
node Hose {
  type = discrete[2] { "on", "off" };
  position = (10, 20);
}
node Grass {
  type : discrete [ 2 ] = { "wet", "dry" };
}
probability ( Sky ) {
   0.5, 0.3, 0.2;
}
probability ( Hose | Sky ) {
  (0) : 0.6, 0.4;
  default : 0.1, 0.9;
}
probability ( Grass | Sky, Hose ) {
  (0, 0) : 0.8, 0.2;
  (1, 0) : 0.85, 0.15;
  (2, 0) : 1, 0;
  (0, 1) : 0.05, 0.95;
  (1, 1) : 0.25, 0.75;
  (2,1): 0.9, 0.1;
}
